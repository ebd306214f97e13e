file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(server STATIC ${sources})
target_link_libraries(server PUBLIC handlers persistence)

add_executable(pgkeeper main.c)
target_link_libraries(pgkeeper PRIVATE server)
