file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(pipeline STATIC ${sources})
target_link_libraries(pipeline PUBLIC PkgConfig::Base)
