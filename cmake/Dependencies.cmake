# Static archives are named directly. LLVM's own CMake package would add Z3, and shared zlib and
# zstd, to every tool.
set(MG_LLVM_ROOT /usr/lib/llvm-19 CACHE PATH "Where LLVM 19 is installed")

function(mg_import target header)
  find_path(${target}_INCLUDE_DIR ${header} HINTS ${MG_LLVM_ROOT}/include REQUIRED)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
  foreach(library IN LISTS ARGN)
    find_library(${library}_ARCHIVE lib${library}.a HINTS ${MG_LLVM_ROOT}/lib REQUIRED)
    target_link_libraries(${target} INTERFACE ${${library}_ARCHIVE})
  endforeach()
endfunction()

mg_import(dep_llvm llvm/Support/Error.h LLVMSupport LLVMDemangle)
mg_import(dep_fmt fmt/core.h)
mg_import(dep_flatbuffers flatbuffers/idl.h flatbuffers)
mg_import(dep_minizip minizip/unzip.h minizip z)
mg_import(dep_protobuf google/protobuf/message.h protobuf z)
mg_import(dep_yaml yaml-cpp/yaml.h yaml-cpp)

find_package(Threads REQUIRED)
