# The component ExecuTorchFunctions: ExecuTorch's three generator functions, over aten_codegen_library.
#
# Only LIB_NAME connects the three calls. The first two record their arguments in properties of the
# current directory, and the third makes the library. docs/phone-app.md describes the differences.

function(_aten_codegen_define_executorch_functions)
  function(gen_selected_ops)
    _aten_codegen_selected_ops(${ARGN})
    set(gen_selected_ops_output_yaml "${selector}" PARENT_SCOPE)
  endfunction()
  function(generate_bindings_for_kernels)
    _aten_codegen_bindings(${ARGN})
    set(gen_command_sources "${sources}" PARENT_SCOPE)
  endfunction()
  function(gen_operators_lib)
    _aten_codegen_operators_lib(${ARGN})
  endfunction()
endfunction()

# Each include of ExecuTorch's Codegen.cmake replaces our functions, so define them again after it.
# CMake sets the watched variable when it enters a file, and when it leaves one.
function(_aten_codegen_after_include variable access value file)
  if(access STREQUAL "MODIFIED_ACCESS")
    get_property(previous GLOBAL PROPERTY _ATEN_CODEGEN_CURRENT_FILE)
    set_property(GLOBAL PROPERTY _ATEN_CODEGEN_CURRENT_FILE "${file}")
    if(previous MATCHES "/Codegen[.]cmake$")
      _aten_codegen_define_executorch_functions()
    endif()
  endif()
endfunction()

function(_aten_codegen_warn_if_never_called)
  get_property(was_called GLOBAL PROPERTY _ATEN_CODEGEN_FUNCTIONS_WERE_CALLED)
  if(NOT was_called)
    message(WARNING "aten-codegen: nothing called gen_selected_ops or generate_bindings_for_kernels \
after find_package(AtenCodegen). For EXECUTORCH_SELECT_OPS_*, ExecuTorch makes these calls itself, \
so move find_package before its add_subdirectory.")
  endif()
endfunction()

# Checks the parsed arguments `arg_*` of `function`, and sets what all three functions use: `name`,
# the output `folder`, the generator's `command`, and `root`, to which paths are relative.
macro(_aten_codegen_begin_function function)
  if(NOT arg_LIB_NAME)
    message(FATAL_ERROR "${function}: LIB_NAME is missing")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS) # ExecuTorch ignores them.
    message(WARNING "${function}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set_property(GLOBAL PROPERTY _ATEN_CODEGEN_FUNCTIONS_WERE_CALLED TRUE)
  set(name "${arg_LIB_NAME}")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  file(MAKE_DIRECTORY "${folder}")
  get_property(python GLOBAL PROPERTY ATEN_CODEGEN_PYTHON)
  set(command "${python}" -m codegen)
  set(root "${CMAKE_CURRENT_SOURCE_DIR}")
  if(EXECUTORCH_ROOT) # ExecuTorch runs its scripts there.
    cmake_path(ABSOLUTE_PATH EXECUTORCH_ROOT OUTPUT_VARIABLE root)
  endif()
endmacro()

# Sets `result` to the folder of the schemas that ExecuTorch's generator would read, or to "".
function(_aten_codegen_project_schemas result)
  set(folder "")
  if(PYTHON_EXECUTABLE)
    execute_process(COMMAND "${PYTHON_EXECUTABLE}" -c "import torchgen; print(torchgen.__path__[0])"
                    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  set(${result} "" PARENT_SCOPE)
  if(EXISTS "${folder}/packaged/ATen/native")
    set(${result} "${folder}/packaged/ATen" PARENT_SCOPE)
  endif()
endfunction()

# Records the files to select from, and adds the rule for `selector`, which other tools read.
function(_aten_codegen_selected_ops)
  cmake_parse_arguments(
    arg "" "" "LIB_NAME;OPS_SCHEMA_YAML;ROOT_OPS;INCLUDE_ALL_OPS;OPS_FROM_MODEL;DTYPE_SELECTIVE_BUILD" ${ARGN})
  _aten_codegen_begin_function(gen_selected_ops)
  set(items "")
  foreach(path IN LISTS arg_OPS_SCHEMA_YAML arg_OPS_FROM_MODEL)
    if(path)
      cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY "${root}" NORMALIZE)
      list(APPEND items "${path}")
    endif()
  endforeach()
  set(text "[]")
  if(arg_ROOT_OPS) # For ExecuTorch, a name without an overload means the default overload.
    string(REGEX MATCHALL "[^;, \t\n\"]+" names "${arg_ROOT_OPS}")
    list(TRANSFORM names APPEND " # aten-codegen: exact" REGEX "^[^.]*$")
    list(JOIN names "\n" text)
  endif()
  if(arg_ROOT_OPS OR NOT items)
    file(CONFIGURE OUTPUT "${folder}/ROOT_OPS.txt" CONTENT "@text@\n" @ONLY)
    list(APPEND items "${folder}/ROOT_OPS.txt")
  endif()
  if(arg_INCLUDE_ALL_OPS)
    file(CONFIGURE OUTPUT "${folder}/INCLUDE_ALL_OPS.yaml" CONTENT "include_all_operators: true\n")
    list(APPEND items "${folder}/INCLUDE_ALL_OPS.yaml")
  endif()
  set_property(DIRECTORY PROPERTY _ATEN_CODEGEN_SELECT_${name} "${items}")

  # The kernel files are not known yet, so --provided keeps custom operators from seeming unknown.
  set(selector "${folder}/selected_operators.yaml")
  add_custom_command(
    OUTPUT "${selector}" COMMAND ${command} ops ${items} --provided ${items} -o "${selector}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${selector}" DEPENDS ${items}
    WORKING_DIRECTORY "${folder}" COMMENT "Selecting the operators of ${name}" VERBATIM)
  set(selector "${selector}" PARENT_SCOPE)
endfunction()

# Records the kernel files, and sets `sources` to the files that ExecuTorch would generate.
function(_aten_codegen_bindings)
  cmake_parse_arguments(
    arg ADD_EXCEPTION_BOUNDARY "LIB_NAME;FUNCTIONS_YAML;CUSTOM_OPS_YAML;DTYPE_SELECTIVE_BUILD" "" ${ARGN})
  _aten_codegen_begin_function(generate_bindings_for_kernels)
  set(selector "${folder}/selected_operators.yaml")
  get_property(items DIRECTORY PROPERTY _ATEN_CODEGEN_SELECT_${name})
  if(NOT items) # The project makes the selector with a rule of its own.
    set(items "${selector}")
  endif()
  _aten_codegen_project_schemas(schemas)
  set(keywords TARGET executorch OTHERS_MAY_PROVIDE SELECT ${items})
  set(flags "")
  set(inputs ${items})
  if(schemas)
    list(APPEND keywords SOURCE_PATH "${schemas}")
    set(flags -s "${schemas}")
  endif()
  set(sources RegisterCodegenUnboxedKernelsEverything.cpp Functions.h NativeFunctions.h)
  list(TRANSFORM sources PREPEND "${folder}/")
  set(wrappers "${sources}")

  if(arg_CUSTOM_OPS_YAML)
    cmake_path(ABSOLUTE_PATH arg_CUSTOM_OPS_YAML BASE_DIRECTORY "${root}" NORMALIZE OUTPUT_VARIABLE path)
    list(APPEND keywords CUSTOM_OPS "${path}")
    list(APPEND flags --custom-ops "${path}")
    list(APPEND inputs "${path}")
    # The files for gen_custom_ops_aot_lib only include the output of the dispatcher target.
    set(for_torch RegisterCPUCustomOps.cpp RegisterSchema.cpp CustomOpsNativeFunctions.h)
    list(TRANSFORM for_torch PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/aot/" OUTPUT_VARIABLE originals)
    list(TRANSFORM for_torch PREPEND "${folder}/")
    add_custom_command(
      OUTPUT ${for_torch}
      COMMAND ${command} generate --target dispatcher ${flags} --select "${selector}" -d "${folder}/aot"
      COMMAND "${CMAKE_COMMAND}" -E copy ${originals} "${folder}"
      DEPENDS "${selector}" "${path}" WORKING_DIRECTORY "${folder}"
      COMMENT "Generating the registrations of ${name} for PyTorch" VERBATIM)
    list(APPEND sources ${for_torch})
  endif()
  if(arg_FUNCTIONS_YAML)
    cmake_path(ABSOLUTE_PATH arg_FUNCTIONS_YAML BASE_DIRECTORY "${root}" NORMALIZE OUTPUT_VARIABLE path)
    list(APPEND keywords KERNELS "${path}")
    list(APPEND flags --kernels "${path}")
    list(APPEND inputs "${path}")
  endif()
  if(arg_ADD_EXCEPTION_BOUNDARY)
    list(APPEND keywords ADD_EXCEPTION_BOUNDARY)
    list(APPEND flags --add-exception-boundary)
  endif()

  set_property(DIRECTORY PROPERTY _ATEN_CODEGEN_KEYWORDS_${name} "${keywords}")
  set(command ${command} generate --target executorch --others-may-provide ${flags} --select ${items} -d "${folder}")
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _aten_codegen_bindings_without_library ${name}
    [==[${command}]==] [==[${inputs}]==] [==[${wrappers}]==])")
  set(sources "${sources}" PARENT_SCOPE)
endfunction()

# Adds a rule for the wrappers if gen_operators_lib has not, as the project may compile them itself.
function(_aten_codegen_bindings_without_library name command inputs wrappers)
  get_property(has_library DIRECTORY PROPERTY _ATEN_CODEGEN_HAS_RULE_${name})
  if(NOT has_library)
    add_custom_command(
      OUTPUT ${wrappers} COMMAND ${command} COMMAND "${CMAKE_COMMAND}" -E touch ${wrappers}
      DEPENDS ${inputs} WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${name}"
      COMMENT "Generating the sources of ${name}" VERBATIM)
  endif()
endfunction()

# Sets `result` to those of the `items` that are static libraries which this project compiles, and
# that do not ask to be linked as a whole archive, unless `may_be_whole` is set.
function(_aten_codegen_compiled_archives items may_be_whole result)
  set(found "")
  _aten_codegen_targets_in("${items}" targets)
  foreach(target IN LISTS targets)
    foreach(property TYPE IMPORTED INTERFACE_LINK_OPTIONS)
      get_property(${property} TARGET ${target} PROPERTY ${property})
    endforeach()
    _aten_codegen_whole_archives("" "${INTERFACE_LINK_OPTIONS}" whole)
    if(TYPE STREQUAL "STATIC_LIBRARY" AND NOT IMPORTED AND (may_be_whole OR NOT target IN_LIST whole))
      list(APPEND found ${target})
    endif()
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

function(_aten_codegen_operators_lib)
  cmake_parse_arguments(arg SHARED "" "LIB_NAME;KERNEL_LIBS;DEPS;DTYPE_SELECTIVE_BUILD" ${ARGN})
  _aten_codegen_begin_function(gen_operators_lib)
  get_property(keywords DIRECTORY PROPERTY _ATEN_CODEGEN_KEYWORDS_${name})
  if(NOT keywords)
    message(FATAL_ERROR "gen_operators_lib: call generate_bindings_for_kernels(LIB_NAME ${name}) first, \
in the same CMakeLists.txt")
  endif()
  set_property(DIRECTORY PROPERTY _ATEN_CODEGEN_HAS_RULE_${name} TRUE)
  set(library ${name})
  if(arg_SHARED OR BUILD_SHARED_LIBS)
    set(library ${name}_static)
    set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  endif()
  set(headers "${folder}/Functions.h" "${folder}/NativeFunctions.h")

  set(searched "")
  if(arg_DTYPE_SELECTIVE_BUILD)
    list(APPEND headers "${folder}/selected_op_variants.h")
    _aten_codegen_compiled_archives("${arg_KERNEL_LIBS}" FALSE searched)
    if(NOT searched)
      message(STATUS "aten-codegen: ${name} keeps all dtypes, as this project compiles none of its \
KERNEL_LIBS as a plain static library")
    endif()
  endif()
  if(searched)
    list(APPEND keywords KERNEL_TARGETS ${searched})
    _aten_codegen_compiled_archives("executorch;executorch_core" TRUE runtime)
    if(runtime AND library STREQUAL name)
      list(APPEND keywords RUNTIME_TARGETS ${runtime})
    endif()
    # ExecuTorch replaces only this library. The others stay linked: the app may call into them.
    if(portable_kernels IN_LIST searched)
      list(REMOVE_ITEM arg_KERNEL_LIBS portable_kernels)
    endif()
    set(others ${arg_KERNEL_LIBS} ${arg_DEPS})
    list(REMOVE_ITEM others executorch executorch_core)
    if(others) # A kernel whose source is not found is then left to the linker.
      list(APPEND keywords KERNELS_MAY_BE_LINKED)
    endif()
  endif()

  aten_codegen_library(${library} ${keywords} INSTALL_DIR "${folder}" LINK_LIBRARIES ${ATEN_CODEGEN_KEYWORDS})
  target_sources(${library} PRIVATE "${folder}/selected_operators.yaml")
  target_link_libraries(${library} PRIVATE ${arg_DEPS} PUBLIC ${arg_KERNEL_LIBS})
  if(searched) # ExecuTorch passes the same options on to the app.
    _aten_codegen_gnu_options(options -Wno-deprecated-declarations -ffunction-sections -fdata-sections -Os)
    target_compile_options(${library} PUBLIC "${options}")
  endif()
  if(NOT library STREQUAL name)
    _aten_codegen_shared_operators_lib(${name} ${library} "${arg_KERNEL_LIBS}")
  endif()
  set_target_properties(${name} PROPERTIES PUBLIC_HEADER "${headers}")
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _aten_codegen_order_generation ${name} ${library})")
endfunction()

# Supports a model that a custom target makes, ordered only by add_dependencies(LIB_NAME ...).
function(_aten_codegen_order_generation name library)
  get_property(first TARGET ${name} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  list(REMOVE_ITEM first ${library}_generate)
  get_property(items DIRECTORY PROPERTY _ATEN_CODEGEN_SELECT_${name})
  foreach(item IN LISTS items)
    get_property(has_a_rule SOURCE "${item}" PROPERTY GENERATED)
    if(first AND NOT has_a_rule AND NOT EXISTS "${item}")
      add_custom_command(OUTPUT "${item}" COMMAND "${CMAKE_COMMAND}" -E true COMMENT "")
      add_dependencies(${library}_generate ${first})
    endif()
  endforeach()
endfunction()

# Adds the shared library `name`, which holds the static `library`.
function(_aten_codegen_shared_operators_lib name library kernel_libs)
  add_library(${name} SHARED "${folder}/selected_operators.yaml")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE ${library} PUBLIC ${kernel_libs})
  if(UNIX AND NOT APPLE) # Nothing refers to the library, so the linker might drop it.
    target_link_options(${name} INTERFACE "LINKER:--push-state,--no-as-needed,$<TARGET_FILE:${name}>,--pop-state")
  endif()
  # These make the library use ExecuTorch's shared runtime, and not a registry of its own.
  foreach(helper executorch_target_shipped_runtime_path executorch_target_link_shared_runtime)
    if(arg_SHARED AND COMMAND ${helper})
      cmake_language(CALL ${helper} ${name})
    endif()
  endforeach()
endfunction()

_aten_codegen_define_executorch_functions()
get_property(_aten_codegen_is_watching GLOBAL PROPERTY _ATEN_CODEGEN_CURRENT_FILE SET)
if(NOT _aten_codegen_is_watching)
  set_property(GLOBAL PROPERTY _ATEN_CODEGEN_CURRENT_FILE "")
  variable_watch(CMAKE_CURRENT_LIST_DIR _aten_codegen_after_include)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _aten_codegen_warn_if_never_called)
endif()
