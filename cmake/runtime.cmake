# The runtime: one object for each kind of build, which Hone links into users' programs.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  return()
endif()

file(GLOB RUNTIME_SOURCES CONFIGURE_DEPENDS runtime/*.c runtime/host/*.c runtime/collector/*.c)
# Only instrumented builds need these.
set(EXACT_SOURCES ${RUNTIME_SOURCES})
list(FILTER EXACT_SOURCES INCLUDE REGEX "/(exact|value_lists)\\.c$")
list(REMOVE_ITEM RUNTIME_SOURCES ${EXACT_SOURCES})
file(GLOB RUNTIME_KINDS CONFIGURE_DEPENDS runtime/kinds/*.c)

# The collector has no thread-local storage, so no stack protector and no calls into libc. Without
# -fcf-protection, linking it would take that mark off a whole program.
function(add_runtime_part name)
  add_library(${name} OBJECT ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_compile_options(${name} PRIVATE
    -Os -g0 -fno-lto -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE -fcf-protection)
endfunction()

add_runtime_part(hone-runtime-core ${RUNTIME_SOURCES})
add_runtime_part(hone-runtime-exact ${EXACT_SOURCES})
add_custom_target(hone-runtime ALL)
foreach(source ${RUNTIME_KINDS})
  get_filename_component(kind ${source} NAME_WE)
  set(object ${HELPERS}/runtime-${kind}.o)
  set(parts $<TARGET_OBJECTS:hone-runtime-${kind}>)
  if(NOT kind MATCHES "^(pruned|startup)$")
    list(APPEND parts $<TARGET_OBJECTS:hone-runtime-core>)
  endif()
  if(kind MATCHES "^(gcc|llvm)$")
    list(APPEND parts $<TARGET_OBJECTS:hone-runtime-exact>)
  endif()
  add_runtime_part(hone-runtime-${kind} ${source})
  # Only the entry points stay global, so that no name clashes with a user's.
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${HELPERS}
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--build-id=none -o ${object} ${parts}
    COMMAND ${CMAKE_OBJCOPY} --wildcard -G __hone_* -G hone_sample_control -G __wrap_* -G __dso_handle
            ${object}
    DEPENDS hone-runtime-core hone-runtime-exact hone-runtime-${kind} ${parts}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(hone-runtime-${kind}-object DEPENDS ${object})
  add_dependencies(hone-runtime hone-runtime-${kind}-object)
  install(FILES ${object} DESTINATION libexec/hone)
endforeach()
