# KERNEL_TARGETS: compiles the chosen sources of the project's kernel libraries, with their flags.
#
# For each such library, the *owner*, an object library compiles the generated files that include
# the owner's sources: SelectedKernels_N_K.cpp for the N-th owner. Some flags belong to a directory,
# so the object library is made in the owner's directory, or in one with the same flags. CMake hides
# a few flags even so, which exact_flags.py restores with Ninja and Make.

# Moves the owners' generated files from the library `name` to object libraries.
function(_aten_codegen_compile_kernel_targets name owners prebuilt)
  get_property(sources TARGET ${name} PROPERTY SOURCES)
  get_property(inherited_options TARGET ${name} PROPERTY COMPILE_OPTIONS)
  list(LENGTH inherited_options inherited_count)
  _aten_codegen_folders_above("${CMAKE_CURRENT_SOURCE_DIR}" unfinished)
  foreach(owner IN LISTS owners)
    list(FIND owners ${owner} index)
    set(objects ${name}_${owner})
    set(units "${outputs}")
    list(FILTER units INCLUDE REGEX "/SelectedKernels_${index}_[0-9]+[.]cpp$")
    list(SORT units COMPARE NATURAL)
    list(REMOVE_ITEM sources ${units})
    list(APPEND sources "$<TARGET_OBJECTS:${objects}>")
    _aten_codegen_record_flags(${name} ${owner})
    get_property(folder TARGET ${owner} PROPERTY SOURCE_DIR)
    if(folder IN_LIST unfinished)
      cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${folder}]==]
        CALL _aten_codegen_add_kernel_objects ${objects} ${owner} [==[${units}]==])")
    else()
      add_subdirectory("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/owner_flags" "${work}/${index}" EXCLUDE_FROM_ALL)
    endif()
  endforeach()
  set_target_properties(
    ${name} PROPERTIES SOURCES "${sources}" _ATEN_CODEGEN_OWNERS "${owners}"
    _ATEN_CODEGEN_OUTPUT_FOLDER "${arg_INSTALL_DIR}" _ATEN_CODEGEN_PRECOMPILED "${precompiled}"
    _ATEN_CODEGEN_INHERITED_OPTIONS ${inherited_count})
  target_link_libraries(${name} PRIVATE ${prebuilt})
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_BINARY_DIR}]==]
    CALL _aten_codegen_finish_kernel_targets ${name})")
endfunction()

# Sets `result` to a source directory and its parents, up to the top of the project.
function(_aten_codegen_folders_above folder result)
  set(folders "")
  while(folder)
    list(APPEND folders "${folder}")
    get_property(folder DIRECTORY "${folder}" PROPERTY PARENT_DIRECTORY)
  endwhile()
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()

# Adds the object library, and a target that makes the files which the owner generates.
function(_aten_codegen_add_kernel_objects objects owner units)
  add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${units})
  set_source_files_properties(${units} PROPERTIES GENERATED TRUE)
  set_target_properties(${objects} PROPERTIES UNITY_BUILD OFF _ATEN_CODEGEN_UNITS "${units}")
  _aten_codegen_sort_sources(${owner})
  get_property(folder TARGET ${owner} PROPERTY BINARY_DIR)
  if(NOT built_files)
    return()
  elseif(CMAKE_GENERATOR MATCHES "Ninja") # Its rules are visible from every directory.
    add_custom_target(${objects}_inputs DEPENDS ${built_files})
  elseif(folder STREQUAL CMAKE_CURRENT_BINARY_DIR)
    add_custom_target(${objects}_inputs DEPENDS ${built_files})
    add_dependencies(${owner} ${objects}_inputs) # Or else Make could run one rule twice at once.
  else()
    message(STATUS "aten-codegen: ${owner} is built too, because only it can generate its sources")
    add_custom_target(${objects}_inputs)
    add_dependencies(${objects}_inputs ${owner})
  endif()
endfunction()

# Copies the owners' settings. Deferred to the end, as the project may change them after our call.
function(_aten_codegen_finish_kernel_targets name)
  foreach(property OWNERS OUTPUT_FOLDER PRECOMPILED INHERITED_OPTIONS)
    get_property(${property} TARGET ${name} PROPERTY _ATEN_CODEGEN_${property})
  endforeach()
  # What the project has added to the library itself comes last, so that it can override a flag.
  get_property(options TARGET ${name} PROPERTY COMPILE_OPTIONS)
  list(APPEND options "") # SUBLIST refuses to start past the end.
  list(SUBLIST options ${INHERITED_OPTIONS} -1 options)
  get_property(definitions TARGET ${name} PROPERTY COMPILE_DEFINITIONS)
  # Leaving dtypes out can cause warnings that the owner's own build does not have.
  _aten_codegen_gnu_options(tolerate_warnings -Wno-error)
  foreach(owner IN LISTS OWNERS)
    set(objects ${name}_${owner})
    _aten_codegen_copy_target_settings(${objects} ${owner})
    _aten_codegen_copy_kernel_sources(${name} ${objects} ${owner})
    _aten_codegen_copy_links(${name} ${objects} ${owner} "${OWNERS}")
    target_compile_features(${objects} PRIVATE cxx_std_17)
    target_compile_definitions(
      ${objects} PRIVATE "$<FILTER:$<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>,INCLUDE,^ATEN_CODEGEN_>")
    # exact_flags.py keeps the flags between these two definitions.
    target_compile_options(${objects} PRIVATE -DATEN_CODEGEN_FLAGS_BEGIN "-I${OUTPUT_FOLDER}")
    _aten_codegen_split_sections(${objects})
    target_compile_options(
      ${objects} PRIVATE "${tolerate_warnings}" "$<$<BOOL:$<1:${definitions}>>:-D$<JOIN:$<1:${definitions}>,;-D>>"
      ${options} -DATEN_CODEGEN_FLAGS_END)

    get_property(first TARGET ${owner} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
    list(REMOVE_ITEM first ${name} ${name}_generate)
    if(TARGET ${objects}_inputs)
      list(APPEND first ${objects}_inputs)
    endif()
    foreach(target IN LISTS first)
      add_dependencies(${name}_generate ${target})
    endforeach()
    add_dependencies(${objects} ${name}_generate)

    get_property(headers TARGET ${owner} PROPERTY PRECOMPILE_HEADERS) # Its sources may rely on them.
    get_property(reused TARGET ${owner} PROPERTY PRECOMPILE_HEADERS_REUSE_FROM)
    if(TARGET ${objects}_flags)
      _aten_codegen_use_recorded_flags(${objects})
    else()
      set_property(TARGET ${objects} PROPERTY PRECOMPILE_HEADERS ${headers})
    endif()
    if(NOT headers AND NOT reused)
      _aten_codegen_precompile(${objects} "${OUTPUT_FOLDER}/KernelHeaders.h" "${PRECOMPILED}")
    endif()
  endforeach()
endfunction()

# Gives `objects` the flags of the owner's single files, and the owner's sources that are not C++.
function(_aten_codegen_copy_kernel_sources name objects owner)
  _aten_codegen_sort_sources(${owner})
  get_property(units TARGET ${objects} PROPERTY _ATEN_CODEGEN_UNITS)
  foreach(unit source IN ZIP_LISTS units alone_files)
    if(NOT unit)
      break() # The generator reports that there are too few units.
    endif()
    # _aten_codegen_keep_registrations has set definitions on the unit, in the directory of `name`.
    get_property(anchor SOURCE "${unit}" TARGET_DIRECTORY ${name} PROPERTY COMPILE_DEFINITIONS)
    set_property(SOURCE "${unit}" TARGET_DIRECTORY ${objects} PROPERTY COMPILE_DEFINITIONS "")
    if(source)
      _aten_codegen_copy_source_settings("${unit}" ${objects} "${source}" ${owner})
    endif()
    set_property(SOURCE "${unit}" TARGET_DIRECTORY ${objects} APPEND PROPERTY COMPILE_DEFINITIONS ${anchor})
  endforeach()

  set_property(TARGET ${objects} APPEND PROPERTY SOURCES ${other_items})
  foreach(source IN LISTS other_files)
    _aten_codegen_copy_source_settings("${source}" ${objects} "${source}" ${owner})
    if(source IN_LIST built_files)
      set_property(SOURCE "${source}" TARGET_DIRECTORY ${objects} ${name} PROPERTY GENERATED TRUE)
    endif()
    if(source MATCHES "[.](o|obj)$") # An object library does not pass on a ready-made object.
      set_property(TARGET ${name} APPEND PROPERTY SOURCES "$<FILTER:$<1:${other_items}>,INCLUDE,[.](o|obj)$>")
    endif()
  endforeach()

  foreach(property SOURCE_DIR BINARY_DIR)
    get_property(${property} TARGET ${owner} PROPERTY ${property})
  endforeach()
  get_directory_property(includes_itself DIRECTORY "${BINARY_DIR}" DEFINITION CMAKE_INCLUDE_CURRENT_DIR)
  if(includes_itself)
    target_include_directories(${objects} BEFORE PRIVATE "${BINARY_DIR}" "${SOURCE_DIR}")
  endif()

  # A program takes from an archive only the members that it refers to. So the owner's other sources
  # go onto the link line only if all of the owner would have.
  get_property(type TARGET ${owner} PROPERTY TYPE)
  get_property(link_options TARGET ${owner} PROPERTY INTERFACE_LINK_OPTIONS)
  _aten_codegen_whole_archives("" "${link_options}" whole)
  set(linked "$<FILTER:$<TARGET_OBJECTS:${objects}>,EXCLUDE,[.][gp]ch$>")
  if(type STREQUAL "STATIC_LIBRARY" AND NOT owner IN_LIST whole)
    set(linked "$<FILTER:${linked},INCLUDE,/SelectedKernels_[^/]*$>")
  endif()
  set_property(TARGET ${name} APPEND PROPERTY _ATEN_CODEGEN_MORE_OBJECTS "${linked}")
endfunction()
