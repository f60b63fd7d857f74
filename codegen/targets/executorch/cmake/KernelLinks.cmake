# KERNEL_TARGETS: links a generated library to what a kernel library links, but not to that library.

# Sets `result` to the imported targets that the directory of `target` can name.
function(_aten_codegen_visible_imports target result)
  get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
  _aten_codegen_folders_above("${folder}" folders)
  set(imports "")
  foreach(folder IN LISTS folders)
    get_property(more DIRECTORY "${folder}" PROPERTY IMPORTED_TARGETS)
    list(APPEND imports ${more})
  endforeach()
  set(${result} "${imports}" PARENT_SCOPE)
endfunction()

# Removes the targets in `unwanted` from the link items in the list `variable`, also from inside a
# generator expression. Sets `removed` to the targets that it found. Uses the caller's `link_item`.
function(_aten_codegen_remove_links variable unwanted)
  set(kept "")
  set(removed "")
  foreach(item IN LISTS ${variable})
    if(item MATCHES "${link_item}")
      set(without "${CMAKE_MATCH_1}${CMAKE_MATCH_4}")
      set(word "${CMAKE_MATCH_3}")
      _aten_codegen_targets_in("${word}" target)
      if(word IN_LIST unwanted OR (target AND target IN_LIST unwanted))
        list(APPEND removed "${word}")
        set(item "${without}")
      endif()
    endif()
    list(APPEND kept ${item})
  endforeach()
  set(${variable} "${kept}" PARENT_SCOPE)
  set(removed "${removed}" PARENT_SCOPE)
endfunction()

# Gives the library `name` and its object library `objects` the links of `owner`. `owners` are all
# the kernel libraries that `name` replaces.
function(_aten_codegen_copy_links name objects owner owners)
  foreach(property TYPE SOURCES LINK_LIBRARIES INTERFACE_LINK_LIBRARIES INTERFACE_LINK_OPTIONS
                   LINK_FLAGS LINK_OPTIONS LINK_DIRECTORIES INTERFACE_LINK_DIRECTORIES)
    get_property(${property} TARGET ${owner} PROPERTY ${property})
  endforeach()

  # Splits a link item into the start of a generator expression (1), a name (3) and the end (4).
  set(link_item "^(.*(>|_INTERFACE|LINK_ONLY):|[$]<LINK_LIBRARY:[A-Z_]*,)?([^<>]+)(>*)$")

  # An object library's files are part of the owner. Those that are not searched are built whole.
  list(FILTER SOURCES INCLUDE REGEX "TARGET_OBJECTS:")
  foreach(item IN LISTS SOURCES LINK_LIBRARIES)
    _aten_codegen_targets_in("${item}" named)
    list(POP_BACK named part)
    if(part AND NOT part IN_LIST owners)
      get_property(type TARGET ${part} PROPERTY TYPE)
      if(type STREQUAL "OBJECT_LIBRARY")
        if(NOT item MATCHES "TARGET_OBJECTS:")
          string(REGEX MATCH "${link_item}" item "${item}")
          set(item "${CMAKE_MATCH_1}$<TARGET_OBJECTS:${part}>${CMAKE_MATCH_4}")
        endif()
        set_property(TARGET ${name} APPEND PROPERTY SOURCES "${item}")
      endif()
    endif()
  endforeach()

  # An imported target is visible only in the directory that found it, and below.
  _aten_codegen_visible_imports(${owner} hidden)
  _aten_codegen_visible_imports(${name} visible)
  foreach(target IN LISTS hidden)
    if(TARGET ${target} OR target IN_LIST visible)
      list(REMOVE_ITEM hidden ${target})
    endif()
  endforeach()

  set(links "${INTERFACE_LINK_LIBRARIES}") # Unless the owner is shared, it has the private ones too.
  if(TYPE STREQUAL "SHARED_LIBRARY")
    set(links "${LINK_LIBRARIES}")
    # Its own link options shape the shared library, except those that bring in another library.
    separate_arguments(options NATIVE_COMMAND "${LINK_FLAGS}")
    list(APPEND options ${LINK_OPTIONS})
    list(FILTER options INCLUDE REGEX "^-(l|L|pthread|fopenmp|fsanitize)")
    list(APPEND links ${options})
  endif()
  _aten_codegen_remove_links(links "${owners}")
  _aten_codegen_remove_links(links "${hidden}")
  if(removed)
    list(JOIN removed ", " removed)
    message(STATUS "aten-codegen: ${owner} is built too, because only its own directory can name \
${removed}. To avoid that, set CMAKE_FIND_PACKAGE_TARGETS_GLOBAL.")
    list(PREPEND links ${owner})
  endif()
  if(links)
    set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:$<1:${links}>>")
  endif()
  list(FILTER INTERFACE_LINK_OPTIONS EXCLUDE REGEX "TARGET_[A-Z_]*FILE:${owner}>")
  target_link_options(${name} INTERFACE ${INTERFACE_LINK_OPTIONS})
  set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_DIRECTORIES
               ${LINK_DIRECTORIES} ${INTERFACE_LINK_DIRECTORIES})

  # The object library needs the links for their generated headers and INTERFACE_SOURCES.
  _aten_codegen_remove_links(LINK_LIBRARIES "${owners};${hidden}")
  set_property(TARGET ${objects} PROPERTY LINK_LIBRARIES ${LINK_LIBRARIES})
endfunction()
