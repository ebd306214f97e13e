add_executable(zkload zkload.c zk_connection.c)
target_link_libraries(zkload PRIVATE PkgConfig::Base)
