cmake_minimum_required(VERSION 3.18)
project(hone VERSION 0.1.0 LANGUAGES C)

option(HONE_WERROR "Treat warnings as errors" OFF)
option(HONE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HONE_STATIC_WRAPPER "Link the compiler wrapper statically where possible" ON)
option(HONE_TESTS "Build the unit tests (needs cmocka)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIGHT REQUIRED IMPORTED_TARGET jansson libmd zlib)
pkg_check_modules(HEAVY REQUIRED IMPORTED_TARGET sqlite3 libzstd libelf)
find_library(IBERTY iberty REQUIRED)

add_compile_definitions(_GNU_SOURCE)
include_directories(src)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 $<$<BOOL:${HONE_WERROR}>:-Werror>)
add_link_options(-Wl,--as-needed)

# The build folder has the installed layout: hone finds its helpers in ../libexec/hone.
set(HELPERS ${CMAKE_BINARY_DIR}/libexec/hone)

# Loaded into other people's programs, so it is never sanitized.
add_library(hone-intercept MODULE src/toolchain/intercept.c src/toolchain/names.c)
set_target_properties(hone-intercept PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
                                                LIBRARY_OUTPUT_DIRECTORY ${HELPERS})
target_link_libraries(hone-intercept PRIVATE ${CMAKE_DL_LIBS})

file(GLOB CORE_SOURCES CONFIGURE_DEPENDS src/*/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "/src/(cli/[^/]*|toolchain/intercept\\.c)$")
add_library(hone-core STATIC ${CORE_SOURCES})
target_include_directories(hone-core PUBLIC ${LIGHT_INCLUDE_DIRS} ${HEAVY_INCLUDE_DIRS})
set(LIBRARIES hone-core PkgConfig::LIGHT PkgConfig::HEAVY ${IBERTY} m)
if(HONE_SANITIZE)
  set(SANITIZE -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(hone-core PUBLIC ${SANITIZE})
  target_link_options(hone-core PUBLIC ${SANITIZE})
endif()

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER CLI_SOURCES EXCLUDE REGEX "/wrapper_main\\.c$")
add_executable(hone ${CLI_SOURCES})
target_compile_definitions(hone PRIVATE HONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(hone PRIVATE ${LIBRARIES})
set_target_properties(hone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

add_executable(hone-wrapper src/cli/wrapper_main.c)
# It starts up to three times for each file, and loading libraries would add much to its cost.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES -static ${LIGHT_STATIC_LDFLAGS})
check_c_source_compiles("int main(void) { return 0; }" HAVE_STATIC_LIBRARIES)
if(HONE_STATIC_WRAPPER AND HAVE_STATIC_LIBRARIES AND NOT HONE_SANITIZE)
  target_link_libraries(hone-wrapper PRIVATE hone-core ${CMAKE_REQUIRED_LIBRARIES})
else()
  target_link_libraries(hone-wrapper PRIVATE hone-core PkgConfig::LIGHT)
endif()
set_target_properties(hone-wrapper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HELPERS})
add_dependencies(hone hone-wrapper hone-intercept)

install(TARGETS hone DESTINATION bin)
install(TARGETS hone-wrapper hone-intercept DESTINATION libexec/hone)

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
