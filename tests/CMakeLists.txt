option(PGKEEPER_FUZZ "Build the fuzz targets, which needs clang" OFF)

add_subdirectory(unit)
add_subdirectory(simulation)
add_subdirectory(bench)
if(PGKEEPER_FUZZ)
  add_subdirectory(fuzz)
endif()
