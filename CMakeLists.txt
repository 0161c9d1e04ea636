cmake_minimum_required(VERSION 3.25)

# pip builds without a preset, and should still get the compiler that the project is tested with.
if(NOT DEFINED CMAKE_CXX_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CXX}))
  find_program(MG_CLANG clang++-19)
  if(MG_CLANG)
    set(CMAKE_CXX_COMPILER ${MG_CLANG})
  endif()
endif()

project(modelgraph VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(MG_STATIC "Link the tools statically, which cuts their start-up from 19 ms to 1 ms" ON)
option(MG_WERROR "Treat compiler warnings as errors" OFF)
set(MG_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Generate.cmake)

add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(test)

include(cmake/Install.cmake)
