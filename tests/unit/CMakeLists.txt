pkg_check_modules(CUnit REQUIRED IMPORTED_TARGET cunit)

# A program for each NAME_test.c.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} ${support})
  target_link_libraries(${name} PRIVATE server PkgConfig::CUnit)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
