# cmake -DOUTPUT=file -DFILES=a;b -P embed.cmake writes the initializers of files.cc's table.
set(type.html text/html)
set(type.css text/css)
set(type.js text/javascript)

set(table "")
foreach(path IN LISTS FILES)
  cmake_path(GET path EXTENSION LAST_ONLY extension)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${path} content)
  string(APPEND table "{\"/${path}\", \"${type${extension}}; charset=utf-8\", R\"web(${content})web\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "${table}")
