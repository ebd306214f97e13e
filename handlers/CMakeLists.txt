file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(handlers STATIC ${sources})
target_link_libraries(handlers PUBLIC pipeline PkgConfig::Http PkgConfig::Json)
include(console/embed.cmake)
