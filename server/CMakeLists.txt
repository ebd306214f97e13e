file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c ${CMAKE_CURRENT_SOURCE_DIR}/decommit.c)
# Debian's libcurl4-gnutls-dev, so that the client commands share the server's TLS library.
pkg_check_modules(Curl REQUIRED IMPORTED_TARGET libcurl>=7.87)
add_library(server STATIC ${sources})
target_link_libraries(server PUBLIC handlers persistence PkgConfig::Curl)
embed_file(server fence_sql fence.sql)

add_executable(pgkeeper main.c)
target_link_libraries(pgkeeper PRIVATE server)

# In place of glibc's malloc, which took a third of a pipelined write. Sanitizers bring their own.
if(NOT PGKEEPER_SANITIZE)
  find_library(MIMALLOC mimalloc REQUIRED)
  target_sources(pgkeeper PRIVATE decommit.c)
  target_link_libraries(pgkeeper PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
endif()
