add_executable(zkload zkload.c zk_connection.c)
target_link_libraries(zkload PRIVATE PkgConfig::Base)

add_executable(relay relay.c)
target_link_libraries(relay PRIVATE PkgConfig::Base)
