# The LLVM plugin: one library for each release of Clang whose headers are installed. It takes
# LLVM's functions from the compiler or linker that loads it.
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  message(STATUS "No C++ compiler, so no plugin: `hone build --sample` will not work")
  return()
endif()
enable_language(CXX)

file(GLOB PLUGIN_SOURCES CONFIGURE_DEPENDS plugin/*.c plugin/*.cc)
add_library(hone-plugin-base OBJECT
  src/base/arena.c src/base/buffer.c src/base/digest.c src/base/error.c src/base/table.c
  src/base/text.c src/base/child.c src/base/clock.c src/base/file.c src/base/path.c
  src/base/input.c src/base/progress.c src/profile/block_graph.c src/profile/skeleton.c src/format/shapes.c
  src/profile/flow.c src/profile/flow_repair.c src/profile/profile.c
  src/format/llvm_map_write.c src/format/llvm_map_names.c)
target_compile_options(hone-plugin-base PRIVATE -ffunction-sections)
set_target_properties(hone-plugin-base PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)

foreach(release 19 22)
  find_program(LLVM_${release}_CONFIG NAMES llvm-config-${release} llvm-config)
  set(version "")
  if(LLVM_${release}_CONFIG)
    execute_process(COMMAND ${LLVM_${release}_CONFIG} --version OUTPUT_VARIABLE version)
    execute_process(COMMAND ${LLVM_${release}_CONFIG} --includedir OUTPUT_VARIABLE headers
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    execute_process(COMMAND ${LLVM_${release}_CONFIG} --has-rtti OUTPUT_VARIABLE rtti
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()
  if(NOT version MATCHES "^${release}\\." OR NOT EXISTS ${headers}/llvm/Passes/PassBuilder.h)
    message(STATUS "No headers of LLVM ${release}, so no plugin for Clang ${release}")
    unset(LLVM_${release}_CONFIG CACHE)
    continue()
  endif()

  set(plugin plugin-${release})
  add_library(${plugin} MODULE ${PLUGIN_SOURCES} $<TARGET_OBJECTS:hone-plugin-base>)
  set_target_properties(${plugin} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${HELPERS}
                        C_VISIBILITY_PRESET hidden CXX_STANDARD 17 CXX_EXTENSIONS OFF)
  target_include_directories(${plugin} SYSTEM PRIVATE ${headers})
  get_target_property(warnings ${plugin} COMPILE_OPTIONS)
  list(TRANSFORM warnings REPLACE "^-W.*-prototypes$" "$<$<COMPILE_LANGUAGE:C>:\\0>")
  set_target_properties(${plugin} PROPERTIES COMPILE_OPTIONS "${warnings}")
  # The shim does no work of its own, and LLVM's headers are slow to optimize.
  set(shim_flags -O0 -g0 -fno-exceptions -fvisibility-inlines-hidden $<$<NOT:$<BOOL:${rtti}>>:-fno-rtti>)
  target_compile_options(${plugin} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${shim_flags}>")
  target_link_libraries(${plugin} PRIVATE PkgConfig::LIGHT -Wl,--gc-sections)
  install(TARGETS ${plugin} DESTINATION libexec/hone)
endforeach()
