# The manual, completion, and the Debian package that `cpack` makes.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT hone.1 COMMAND ${PROJECT_SOURCE_DIR}/scripts/write-man-page
                     $<TARGET_FILE:hone> hone.1 DEPENDS hone scripts/write-man-page VERBATIM)
  add_custom_target(hone-man-page ALL DEPENDS hone.1)
  install(FILES ${CMAKE_BINARY_DIR}/hone.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
install(FILES packaging/hone.bash RENAME hone
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Hone project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profile-guided optimization for Clang and GCC")
set(CPACK_PACKAGE_DESCRIPTION "Hone makes C and C++ programs faster from how they really run.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-19, libclang-rt-19-dev, lld-19")
include(CPack)
