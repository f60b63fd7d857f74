# aten_codegen_library(<name> [SELECT item...] [SOURCE_PATH dir] [SHARDS n] ...)
#
# Adds a library of generated wrappers. Each keyword is a flag of the generator, in capitals.
# docs/cmake.md describes them.

# Runs the command `probe` as a dry run. Sets `outputs`, `backends` (the delegates that the models
# need), `precompiled` (the outputs that can use a precompiled header), and the variables
# `target_*`, which are the fields of CMakeSettings in targets/protocol.py.
macro(_aten_codegen_dry_run)
  execute_process(
    COMMAND ${probe} --dry-run -o "${arg_OUTPUT_DEPENDENCIES}"
            --cmake-settings "${work}/settings.cmake" "${work}/${name}"
    WORKING_DIRECTORY "${work}" RESULT_VARIABLE status ERROR_VARIABLE messages)
  if(NOT status EQUAL 0)
    message(NOTICE "${messages}")
    message(FATAL_ERROR "aten_codegen_library: cannot generate ${name}; see the errors above")
  endif()
  include("${work}/settings.cmake")
  _aten_codegen_read_outputs("${arg_OUTPUT_DEPENDENCIES}")
  list(APPEND outputs ${target_later_outputs})
endmacro()

# Reads the CMake list of outputs that the generator's `-o` wrote. Its variables are named after the
# file, whose name the user may choose, so a function's scope keeps them from overwriting ours.
function(_aten_codegen_read_outputs file)
  cmake_path(GET file STEM LAST_ONLY variable)
  set("${variable}_backends" "")
  set("${variable}_searched" "")
  set("${variable}_precompiled" "")
  include("${file}")
  # A new model in a selected folder may change the outputs.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${${variable}_searched})
  set(outputs "${${variable}}" PARENT_SCOPE)
  set(backends "${${variable}_backends}" PARENT_SCOPE)
  set(precompiled "${${variable}_precompiled}" PARENT_SCOPE)
endfunction()

function(aten_codegen_library name)
  # Start with the keywords that belong to one --target, and add those that all targets take.
  get_property(keywords GLOBAL PROPERTY _ATEN_CODEGEN_TARGET_KEYWORDS)
  list(APPEND keywords
       TARGET:one:text FORMAT:none:text ATEN_YAML_PATH:one:path TAGS_PATH:one:path
       CUSTOM_OPS:many:path CUSTOM_OPS_YAML_PATH:one:path PROVIDED:many:path_or_name)
  set(selection_keywords
      SELECT:many:path_or_name OP_REGISTRATION_ALLOWLIST:many:path_or_name
      OP_SELECTION_YAML_PATH:one:path TEST_ONLY_OP_REGISTRATION_ALLOWLIST_YAML_PATH:one:path)
  foreach(count none one many)
    set(with_${count} ${keywords} ${selection_keywords})
    list(FILTER with_${count} INCLUDE REGEX ":${count}:")
    list(TRANSFORM with_${count} REPLACE ":.*" "")
  endforeach()
  cmake_parse_arguments(
    PARSE_ARGV 1 arg "${with_none};STRICT;NO_STRICT;CHECK"
    "${with_one};SOURCE_PATH;INSTALL_DIR;DEPFILE;OUTPUT_DEPENDENCIES"
    "${with_many};SOURCES;LINK_LIBRARIES")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "aten_codegen_library: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()

  set(work "${CMAKE_CURRENT_BINARY_DIR}/${name}.generated")
  set(listings DEPFILE OUTPUT_DEPENDENCIES)
  set(default_paths "${work}/inputs.d" "${work}/outputs.cmake")
  foreach(keyword path IN ZIP_LISTS listings default_paths)
    if(NOT DEFINED arg_${keyword})
      set(arg_${keyword} "${path}")
    endif()
    cmake_path(ABSOLUTE_PATH arg_${keyword} BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endforeach()

  get_property(python GLOBAL PROPERTY ATEN_CODEGEN_PYTHON)
  set(command "${python}" -m codegen generate)
  if(arg_NO_STRICT)
    list(APPEND command --no-strict)
  else()
    list(APPEND command --strict)
  endif()
  if(DEFINED arg_INSTALL_DIR)
    if(arg_CHECK) # CHECK verifies committed files, so the path is relative to the source folder.
      cmake_path(ABSOLUTE_PATH arg_INSTALL_DIR)
    endif()
    cmake_path(ABSOLUTE_PATH arg_INSTALL_DIR BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    list(APPEND command "--install-dir=${arg_INSTALL_DIR}")
  endif()
  if(NOT DEFINED arg_SOURCE_PATH AND IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/aten/src/ATen")
    set(arg_SOURCE_PATH aten/src/ATen)
  endif()
  if(DEFINED arg_SOURCE_PATH)
    cmake_path(ABSOLUTE_PATH arg_SOURCE_PATH)
    list(APPEND command "--source-path=${arg_SOURCE_PATH}")
  endif()
  set(selection "")
  set(inputs "")
  set(built_inputs "")
  set(probe_flags "") # For the dry run only. They override the same flags in `command`.
  _aten_codegen_append_flags(command ${keywords})
  _aten_codegen_append_flags(selection ${selection_keywords})

  # The generator reads the kernels' signatures from these files.
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    if(EXISTS "${source}" AND NOT IS_DIRECTORY "${source}")
      list(APPEND command --sources "${source}")
    endif()
  endforeach()

  # CMake must know the output files now, and they may depend on the selection. If the build has yet to
  # make an input, the dry run selects no operator. With KERNEL_SOURCES it selects all operators
  # instead, so that it lists enough .cpp files for any selection.
  set(probe ${command} ${probe_flags} ${selection})
  if(built_inputs)
    set(probe "")
    file(WRITE "${work}/no_operators.yaml" "[]")
    foreach(word IN LISTS command probe_flags)
      if(word IN_LIST built_inputs) # Such as a kernel file that the build merges from two others.
        set(word "${work}/no_operators.yaml")
      endif()
      list(APPEND probe "${word}")
    endforeach()
    list(APPEND probe --no-strict --cmake-later-selection ${arg_SELECT})
    if(NOT arg_KERNEL_SOURCES)
      list(APPEND probe --select)
    endif()
  endif()
  file(MAKE_DIRECTORY "${work}")
  _aten_codegen_dry_run()
  if(target_pinning_flags AND (built_inputs OR NOT arg_CHECK))
    list(APPEND command ${target_pinning_flags})
    list(APPEND probe ${target_pinning_flags})
    _aten_codegen_dry_run()
  endif()
  if(NOT built_inputs AND NOT target_has_fixed_outputs)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
  endif()
  if(NOT DEFINED arg_INSTALL_DIR)
    set(arg_INSTALL_DIR "${target_install_dir}")
    list(APPEND command "--install-dir=${arg_INSTALL_DIR}")
  endif()

  if(arg_CHECK)
    add_custom_target(
      ${name}_generate COMMAND ${command} ${selection} --check DEPENDS ${built_inputs}
      WORKING_DIRECTORY "${work}" COMMENT "Checking the generated sources of ${name}" VERBATIM)
  else()
    # Unchanged outputs keep their modification times, so the rule's output is a stamp file.
    # A library.cmake may add flags through the property, once it knows the whole project.
    add_custom_command(
      OUTPUT "${work}/stamp" BYPRODUCTS ${outputs}
      COMMAND ${command} ${selection} --stamp "${work}/stamp" --depfile "${arg_DEPFILE}"
              "$<TARGET_PROPERTY:${name},_ATEN_CODEGEN_LATE_FLAGS>" COMMAND_EXPAND_LISTS
      DEPENDS ${inputs} ${built_inputs} DEPFILE "${arg_DEPFILE}"
      WORKING_DIRECTORY "${work}" COMMENT "Generating the sources of ${name}" VERBATIM)
    add_custom_target(${name}_generate DEPENDS "${work}/stamp")
    if(CMAKE_GENERATOR MATCHES "Makefiles") # Make does not rebuild a deleted byproduct by itself.
      add_custom_target(
        ${name}_find_outputs
        COMMAND "${CMAKE_COMMAND}" "-DLIST=${arg_OUTPUT_DEPENDENCIES}" "-DSTAMP=${work}/stamp"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/AtenCodegenFindOutputs.cmake" VERBATIM)
      add_dependencies(${name}_generate ${name}_find_outputs)
    endif()
  endif()

  add_library(${name} STATIC ${outputs} ${arg_SOURCES})
  set_property(TARGET ${name} PROPERTY ATEN_CODEGEN_BACKENDS "${backends}")
  # Generated files use the same names in anonymous namespaces, which would clash in a unity build.
  set_source_files_properties(${outputs} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_dependencies(${name} ${name}_generate)
  cmake_path(GET arg_INSTALL_DIR PARENT_PATH parent)
  target_include_directories(
    ${name} PUBLIC "$<BUILD_INTERFACE:${arg_INSTALL_DIR};${parent};${work}>")
  if(NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE AND NOT CMAKE_SYSTEM_NAME STREQUAL "Generic")
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()

  set(has_link_libraries FALSE)
  if(DEFINED arg_LINK_LIBRARIES OR "LINK_LIBRARIES" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    set(has_link_libraries TRUE)
  endif()
  # Run the --target's library.cmake files. They may set these variables; see AtenCodegenRuntime.cmake.
  foreach(variable runtime preferred_runtime wheel_libraries wheel_includes wheel_definitions)
    set(${variable} "")
  endforeach()
  set(features cxx_std_17)
  foreach(script IN LISTS target_scripts)
    include("${script}")
  endforeach()
  target_compile_features(${name} PUBLIC ${features})
  if(has_link_libraries)
    target_link_libraries(${name} PUBLIC ${arg_LINK_LIBRARIES})
  elseif(runtime)
    _aten_codegen_link_runtime_later(${name})
  endif()
endfunction()
