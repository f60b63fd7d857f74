# Copies compiler settings from a target of the project, and from its source files, to one of ours.

function(_aten_codegen_copy_target_settings name owner)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES)
    set_property(TARGET ${name} PROPERTY ${property} "$<TARGET_PROPERTY:${owner},${property}>")
  endforeach()
  foreach(property CXX_STANDARD CXX_EXTENSIONS CXX_VISIBILITY_PRESET C_STANDARD C_EXTENSIONS
                   C_VISIBILITY_PRESET VISIBILITY_INLINES_HIDDEN POSITION_INDEPENDENT_CODE
                   INTERPROCEDURAL_OPTIMIZATION MSVC_RUNTIME_LIBRARY COMPILE_FLAGS)
    get_property(value TARGET ${owner} PROPERTY ${property})
    set_property(TARGET ${name} PROPERTY ${property} ${value})
  endforeach()
endfunction()

# Gives the source `file` of the target `name` the flags that `original` has in `owner`.
function(_aten_codegen_copy_source_settings file name original owner)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FLAGS
                   OBJECT_DEPENDS HEADER_FILE_ONLY LANGUAGE)
    get_property(value SOURCE "${original}" TARGET_DIRECTORY ${owner} PROPERTY ${property})
    if(NOT "${value}" STREQUAL "")
      set_property(SOURCE "${file}" TARGET_DIRECTORY ${name} PROPERTY ${property} "${value}")
    endif()
  endforeach()
endfunction()
