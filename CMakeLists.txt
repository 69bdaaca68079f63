cmake_minimum_required(VERSION 3.18)
project(hone VERSION 0.2.0 LANGUAGES C)

option(HONE_WERROR "Treat warnings as errors" OFF)
option(HONE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HONE_STATIC_WRAPPER "Link the compiler wrapper statically where possible" ON)
option(HONE_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(HONE_TESTS "Build the unit tests (needs cmocka)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIGHT REQUIRED IMPORTED_TARGET jansson libmd zlib)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(HEAVY REQUIRED IMPORTED_TARGET sqlite3 libzstd libdw)
find_library(IBERTY iberty REQUIRED)

add_compile_definitions(_GNU_SOURCE)
include_directories(include src ${LIGHT_INCLUDE_DIRS} ${ELF_INCLUDE_DIRS} ${HEAVY_INCLUDE_DIRS})
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 $<$<BOOL:${HONE_WERROR}>:-Werror>)
add_link_options(-Wl,--as-needed)

# The build folder has the installed layout: hone finds its helpers in ../libexec/hone.
set(HELPERS ${CMAKE_BINARY_DIR}/libexec/hone)

# These are loaded into other people's programs, so they are never sanitized.
add_library(hone-intercept MODULE src/toolchain/intercept.c src/toolchain/names.c)
add_library(hone-lines MODULE src/toolchain/whole_lines.c)
add_library(hone-notes MODULE src/toolchain/whole_notes.c)
set_target_properties(hone-intercept hone-lines hone-notes PROPERTIES PREFIX ""
                      C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${HELPERS})
target_link_libraries(hone-intercept PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(hone-notes PRIVATE ${CMAKE_DL_LIBS})
include(cmake/runtime.cmake)
include(cmake/plugin.cmake)

if(HONE_SANITIZE OR HONE_FUZZ)
  set(SANITIZE -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
               $<$<BOOL:${HONE_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_compile_options(${SANITIZE})
  add_link_options(${SANITIZE})
endif()

# What libhone is made of.
file(GLOB ENGINE_SOURCES CONFIGURE_DEPENDS src/base/*.c src/profile/*.c src/format/*.c
                                           src/analysis/*.c src/api/*.c)
list(FILTER ENGINE_SOURCES EXCLUDE REGEX "/src/format/elf_[^/]*$")
add_library(hone-engine OBJECT ${ENGINE_SOURCES})
set_target_properties(hone-engine PROPERTIES POSITION_INDEPENDENT_CODE ON
                                             C_VISIBILITY_PRESET hidden)
target_compile_definitions(hone-engine PRIVATE HONE_VERSION="${PROJECT_VERSION}")
include(cmake/libhone.cmake)

file(GLOB CORE_SOURCES CONFIGURE_DEPENDS src/*/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "/src/(cli/[^/]*|toolchain/(intercept|whole_lines|whole_notes)\\.c)$")
list(REMOVE_ITEM CORE_SOURCES ${ENGINE_SOURCES})
include(cmake/page.cmake)
add_library(hone-core STATIC ${CORE_SOURCES} ${PAGE_SOURCE} $<TARGET_OBJECTS:hone-engine>)
target_link_libraries(hone-core PUBLIC Threads::Threads)
set(LIBRARIES hone-core PkgConfig::LIGHT PkgConfig::ELF PkgConfig::HEAVY ${IBERTY} m)

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER CLI_SOURCES EXCLUDE REGEX "/wrapper_main\\.c$")
add_executable(hone ${CLI_SOURCES})
target_link_libraries(hone PRIVATE ${LIBRARIES})
set_target_properties(hone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

add_executable(hone-wrapper src/cli/wrapper_main.c)
# It starts up to three times for each file, and loading libraries would add much to its cost.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES -static ${ELF_STATIC_LDFLAGS} ${LIGHT_STATIC_LDFLAGS})
check_c_source_compiles("int main(void) { return 0; }" HAVE_STATIC_LIBRARIES)
if(HONE_STATIC_WRAPPER AND HAVE_STATIC_LIBRARIES AND NOT SANITIZE)
  target_link_libraries(hone-wrapper PRIVATE hone-core ${IBERTY} ${CMAKE_REQUIRED_LIBRARIES} m)
else()
  target_link_libraries(hone-wrapper PRIVATE hone-core PkgConfig::LIGHT PkgConfig::ELF ${IBERTY} m)
endif()
set_target_properties(hone-wrapper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HELPERS})
add_dependencies(hone hone-wrapper hone-intercept hone-lines hone-notes)

install(TARGETS hone DESTINATION bin)
install(TARGETS hone-wrapper hone-intercept hone-lines hone-notes DESTINATION libexec/hone)
include(cmake/package.cmake)

if(HONE_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB UNIT_TESTS CONFIGURE_DEPENDS tests/unit/*.c)
  foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${LIBRARIES} PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()

if(HONE_FUZZ OR HONE_TESTS)
  # One source makes a target for each reader. Without libFuzzer, a target replays the files that it
  # is given.
  foreach(reader raw indexed text gcda gcno hmap spool map elf recording bundle store)
    add_executable(fuzz_${reader} tests/fuzz/readers.c
                                  $<$<NOT:$<BOOL:${HONE_FUZZ}>>:tests/fuzz/replay.c>)
    target_compile_definitions(fuzz_${reader} PRIVATE READER="${reader}")
    target_link_libraries(fuzz_${reader} PRIVATE ${LIBRARIES})
    target_link_options(fuzz_${reader} PRIVATE $<$<BOOL:${HONE_FUZZ}>:-fsanitize=fuzzer>)
  endforeach()
endif()
