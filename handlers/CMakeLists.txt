file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
pkg_check_modules(Sasl REQUIRED IMPORTED_TARGET libsasl2)
# An imported target would place Kerberos's -isystem elsewhere on CMake's second run, and so rebuild.
pkg_check_modules(Kerberos REQUIRED krb5 krb5-gssapi)
add_library(handlers STATIC ${sources})
target_link_libraries(handlers PUBLIC pipeline PkgConfig::Http PkgConfig::Json PkgConfig::Sasl
                      ${Kerberos_LINK_LIBRARIES})
target_compile_options(handlers PRIVATE ${Kerberos_CFLAGS})
include(console/embed.cmake)
embed_file(handlers openapi_json ${PROJECT_SOURCE_DIR}/openapi/openapi.json)
