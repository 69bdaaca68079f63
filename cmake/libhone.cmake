# libhone, shared and static, with its header, pkg-config file and CMake package.

# The static library is made by joining objects, which needs machine code, and keeps only the
# sections that the API reaches.
target_compile_options(hone-engine PRIVATE -fno-lto -ffunction-sections -fdata-sections)

set(EXPORTS ${PROJECT_SOURCE_DIR}/src/api/libhone.map)
add_library(hone-shared SHARED $<TARGET_OBJECTS:hone-engine>)
target_link_libraries(hone-shared PRIVATE PkgConfig::LIGHT ${IBERTY} Threads::Threads m)
target_link_options(hone-shared PRIVATE -Wl,--version-script=${EXPORTS} -Wl,--gc-sections)
set_target_properties(hone-shared PROPERTIES OUTPUT_NAME hone VERSION ${PROJECT_VERSION} SOVERSION 0
                      LINK_DEPENDS ${EXPORTS} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

# One object whose only global names are the API's, so that none clashes with a user's.
set(JOINED ${CMAKE_BINARY_DIR}/libhone.o)
add_custom_command(OUTPUT ${JOINED}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${JOINED} $<TARGET_OBJECTS:hone-engine> ${IBERTY}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=hone_* ${JOINED}
  DEPENDS hone-engine $<TARGET_OBJECTS:hone-engine>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(hone-static STATIC ${JOINED})
set_target_properties(hone-static PROPERTIES OUTPUT_NAME hone LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
target_link_libraries(hone-static INTERFACE ${LIGHT_LIBRARIES} m pthread)

target_include_directories(hone-shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(hone-static INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(hone-shared PROPERTIES EXPORT_NAME hone)
set_target_properties(hone-static PROPERTIES EXPORT_NAME static)

install(TARGETS hone-shared hone-static EXPORT hone DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/hone DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT hone NAMESPACE hone:: FILE hone-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hone)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(hone-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_BINARY_DIR}/hone-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/hone)

# Paths from the file itself, so that `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH HEADERS_FROM_PC ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hone.pc.in hone.pc @ONLY)
install(FILES ${CMAKE_BINARY_DIR}/hone.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
