# Compiles every file under assets/ into the handlers library, and lists them for console.c.
set(content_type.css "text/css; charset=utf-8")
set(content_type.html "text/html; charset=utf-8")
set(content_type.js "text/javascript; charset=utf-8")
set(content_type.svg "image/svg+xml")

set(folder ${CMAKE_CURRENT_LIST_DIR}/assets)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS RELATIVE ${folder}
     ${folder}/*.css ${folder}/*.html ${folder}/*.js ${folder}/*.svg)

set(rows "")
foreach(asset IN LISTS assets)
  string(MAKE_C_IDENTIFIER console_${asset} symbol)
  get_filename_component(extension ${asset} LAST_EXT)
  embed_file(handlers ${symbol} ${folder}/${asset})
  string(APPEND rows "CONSOLE_FILE(${symbol}, \"/ui/${asset}\", \"${content_type${extension}}\")\n")
endforeach()

file(CONFIGURE OUTPUT console_files.inc CONTENT "${rows}")
target_include_directories(handlers PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
