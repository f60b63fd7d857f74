# A script: removes STAMP if a file that LIST names is missing, so that the generator runs again.
cmake_minimum_required(VERSION 3.24)
include("${LIST}")
cmake_path(GET LIST STEM LAST_ONLY variable)
foreach(output IN LISTS "${variable}")
  if(NOT EXISTS "${output}")
    file(REMOVE "${STAMP}")
  endif()
endforeach()
