# The files of the report's page, as the arrays of report/page_files.h. Included, this adds the rule
# that makes PAGE_SOURCE; that rule runs it again as a script.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(PAGE_SOURCE ${CMAKE_BINARY_DIR}/page_files.c)
  file(GLOB PAGE_FILES CONFIGURE_DEPENDS src/report/page/*.html src/report/page/*.css
                                         src/report/page/*.js)
  add_custom_command(OUTPUT ${PAGE_SOURCE}
                     COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/src/report/page
                             -DOUTPUT=${PAGE_SOURCE} -P ${CMAKE_CURRENT_LIST_FILE}
                     DEPENDS ${PAGE_FILES} ${CMAKE_CURRENT_LIST_FILE} VERBATIM)
  return()
endif()

set(source "#include \"report/page_files.h\"\n")
foreach(type html css js)
  file(GLOB files ${FOLDER}/*.${type})
  string(APPEND source "\nconst unsigned char page_${type}[] = {\n")
  foreach(file ${files})
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
    string(APPEND source "${bytes}")
  endforeach()
  string(APPEND source "0};\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
