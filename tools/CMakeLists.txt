add_executable(mg-tblgen mg-tblgen/mg-tblgen.cpp mg-tblgen/OperatorPage.cpp mg-tblgen/OptionTables.cpp
                         ${PROJECT_SOURCE_DIR}/lib/IR/ElementType.cpp)
target_link_libraries(mg-tblgen PRIVATE mgMetadata dep_flatbuffers)
set_target_properties(mg-tblgen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)

add_subdirectory(Common)

# An object file, because the linker takes operator new from the first archive that has one.
add_library(mgHugePages OBJECT HugePages.cpp)
target_link_libraries(mgHugePages PRIVATE dep_llvm)

# A wheel holds the programs themselves as its scripts: a Python launcher would add 21 ms to each run.
set(destination ${CMAKE_INSTALL_BINDIR})
if(SKBUILD)
  set(destination ${SKBUILD_SCRIPTS_DIR})
endif()

# Each other folder is a tool of its own name.
file(GLOB mains CONFIGURE_DEPENDS */mg*.cpp)
list(FILTER mains EXCLUDE REGEX "mg-tblgen")
foreach(main IN LISTS mains)
  cmake_path(GET main STEM tool)
  file(GLOB sources CONFIGURE_DEPENDS ${tool}/*.cpp)
  add_executable(${tool} ${sources} $<TARGET_OBJECTS:mgHugePages>)
  target_link_libraries(${tool} PRIVATE mgToolSupport)
  install(TARGETS ${tool} DESTINATION ${destination} COMPONENT tools)
endforeach()

# yaml-cpp reports by exceptions.
set_source_files_properties(mglint/Config.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
