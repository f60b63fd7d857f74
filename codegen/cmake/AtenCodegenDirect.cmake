# TARGET direct: what a library of compiled models needs beyond the others.

# If the build makes an input, the dry run has seen no model. Adds their files to the caller's `outputs`.
function(_aten_codegen_add_model_outputs selected model_names built_inputs folder)
  if(NOT built_inputs)
    return()
  endif()
  list(FILTER selected INCLUDE REGEX "[.]pte$")
  foreach(item IN LISTS model_names)
    string(REGEX MATCH "^([^=]*)=(.*)$" item "${item}")
    list(REMOVE_ITEM selected "${CMAKE_MATCH_2}")
    list(APPEND selected "${CMAKE_MATCH_1}.pte")
  endforeach()
  get_property(python GLOBAL PROPERTY ATEN_CODEGEN_PYTHON)
  execute_process(
    COMMAND "${python}" -c "import sys; from codegen.targets.executorch.direct.model_names import *; \
print(*(name for path in sys.argv[1:] for name in source_names(model_name(path))), sep=chr(59))"
            ${selected}
    WORKING_DIRECTORY "${CMAKE_CURRENT_FUNCTION_LIST_DIR}"
    OUTPUT_VARIABLE names OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT names)
    message(FATAL_ERROR "aten_codegen_library: if the build makes an input of TARGET direct, the \
models' names must end in .pte")
  endif()
  foreach(name IN LISTS names)
    list(APPEND outputs "${folder}/${name}")
  endforeach()
  set(outputs "${outputs}" PARENT_SCOPE)
endfunction()

# Link-time optimisation would hide the symbol of `.incbin`, and assemble it without the include path.
function(_aten_codegen_compile_weights outputs)
  list(FILTER outputs INCLUDE REGEX "[.]weights[.]cpp$")
  if(outputs)
    _aten_codegen_gnu_options(option -fno-lto)
    set_property(SOURCE ${outputs} APPEND PROPERTY COMPILE_OPTIONS "${option}")
  endif()
endfunction()
