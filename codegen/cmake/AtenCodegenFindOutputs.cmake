# Makes the generator run again, by removing the file STAMP, if an output in the file LIST is missing.
cmake_minimum_required(VERSION 3.24)
include("${LIST}")
cmake_path(GET LIST STEM LAST_ONLY variable)
foreach(output IN LISTS "${variable}")
  if(NOT EXISTS "${output}")
    file(REMOVE "${STAMP}")
  endif()
endforeach()
