file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(persistence STATIC ${sources})
target_link_libraries(persistence PUBLIC pipeline PkgConfig::Postgres Threads::Threads)
embed_file(persistence schema_sql schema.sql)
