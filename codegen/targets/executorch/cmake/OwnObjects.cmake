# Lets a program link its own build of a source file that one of its static libraries also compiles.

# ExecuTorch's library of prim ops asks to be linked as a whole archive. This turns that request off
# for a program that compiles the prim ops itself.
function(_aten_codegen_make_whole_archive_optional target)
  get_property(is_done TARGET ${target} PROPERTY _ATEN_CODEGEN_WHOLE_ARCHIVE SET)
  if(is_done)
    return()
  endif()
  get_property(options TARGET ${target} PROPERTY INTERFACE_LINK_OPTIONS)
  _aten_codegen_whole_archives("" "${options}" whole)
  set_property(TARGET ${target} PROPERTY _ATEN_CODEGEN_WHOLE_ARCHIVE FALSE)
  if(whole STREQUAL target)
    set(is_wanted "$<NOT:$<BOOL:$<TARGET_PROPERTY:_ATEN_CODEGEN_REPLACES_${target}>>>")
    set(changed "")
    foreach(option IN LISTS options)
      if(option MATCHES "whole-archive|force_load|WHOLEARCHIVE|TARGET_FILE:${target}>")
        set(option "$<${is_wanted}:${option}>")
      endif()
      list(APPEND changed "${option}")
    endforeach()
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_OPTIONS "${changed}"
                                               _ATEN_CODEGEN_WHOLE_ARCHIVE TRUE)
  endif()
endfunction()

# Sets `result` to TRUE if `program` can link its own build of a source of the library `owner`.
function(_aten_codegen_can_replace program owner result)
  set(${result} TRUE PARENT_SCOPE)
  if(owner STREQUAL program)
    return()
  endif()
  if(NOT CMAKE_CXX_COMPILER_LOADED) # We compile the source in the top-level directory.
    message(STATUS "aten-codegen: ${program} links ${owner} at its full size; to shrink it, add CXX to "
                   "the top-level project()")
    set(${result} FALSE PARENT_SCOPE)
    return()
  endif()
  get_property(type TARGET ${owner} PROPERTY TYPE)
  # The library's own request for a whole archive can be turned off, but another target's cannot.
  _aten_codegen_make_whole_archive_optional(${owner})
  get_property(is_optional TARGET ${owner} PROPERTY _ATEN_CODEGEN_WHOLE_ARCHIVE)
  get_property(options TARGET ${owner} PROPERTY INTERFACE_LINK_OPTIONS)
  if(is_optional)
    set_property(TARGET ${owner} PROPERTY INTERFACE_LINK_OPTIONS "")
  endif()
  _aten_codegen_has_already(${program} ${owner} has_already)
  set_property(TARGET ${owner} PROPERTY INTERFACE_LINK_OPTIONS "${options}")
  if(has_already OR NOT type STREQUAL "STATIC_LIBRARY")
    message(STATUS "aten-codegen: ${program} links ${owner} at its full size; only a static "
                   "library that is not linked as a whole archive can be shrunk")
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Adds the object library `name`, which compiles `source` with the settings of the target `owner`.
function(_aten_codegen_compile_like name owner source)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${source}")
  add_dependencies(${name} ${owner}) # The source may include headers that `owner` generates.
  _aten_codegen_copy_target_settings(${name} ${owner})
  _aten_codegen_copy_source_settings("${source}" ${name} "${source}" ${owner})
  get_property(folder TARGET ${owner} PROPERTY SOURCE_DIR)
  get_property(definitions DIRECTORY "${folder}" PROPERTY COMPILE_DEFINITIONS)
  target_compile_definitions(${name} PRIVATE ${definitions})
  # Copy only the flags that `owner`'s folder has and this one lacks: gcc rejects a repeated --specs.
  string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
  set(added "")
  foreach(variable CMAKE_CXX_FLAGS CMAKE_CXX_FLAGS_${configuration})
    get_directory_property(flags DIRECTORY "${folder}" DEFINITION ${variable})
    string(STRIP "${${variable}}" here)
    string(REPLACE " ${here} " " " flags " ${flags} ")
    string(APPEND added "${flags}")
  endforeach()
  get_property(own TARGET ${owner} PROPERTY COMPILE_FLAGS)
  set_property(TARGET ${name} PROPERTY COMPILE_FLAGS "${added} ${own}")
endfunction()
