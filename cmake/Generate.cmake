# Code that the build derives from metadata/ and schemas/.

find_program(MG_FLATC flatc REQUIRED)
find_program(MG_PROTOC protoc REQUIRED)

set(MG_GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${MG_GENERATED})
file(GLOB_RECURSE MG_FBS_FILES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schemas/*.fbs)
file(GLOB_RECURSE MG_PROTO_FILES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schemas/*.proto)
file(GLOB MG_METADATA_FILES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/metadata/*/*.yaml)

function(mg_tblgen action output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND mg-tblgen --${action} -I ${PROJECT_SOURCE_DIR}/schemas -o ${output}.new ${ARGN}
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${output}.new ${output}
    DEPENDS mg-tblgen ${ARGN} ${MG_FBS_FILES}
    VERBATIM)
endfunction()

# Each schemas/<folder>/<name>.fbs gives <folder>/<name>_generated.h, with accessors and a
# verifier, and <folder>/<name>_bfbs_generated.h, with the schema for reflection.
set(headers)
foreach(schema IN LISTS MG_FBS_FILES)
  cmake_path(GET schema STEM name)
  cmake_path(GET schema PARENT_PATH folder)
  file(GLOB siblings ${folder}/*.fbs)
  cmake_path(GET folder FILENAME folder)
  set(stem ${MG_GENERATED}/${folder}/${name})
  add_custom_command(
    OUTPUT ${stem}_generated.h ${stem}_bfbs_generated.h
    COMMAND ${MG_FLATC} --cpp --scoped-enums --bfbs-gen-embed --bfbs-builtins --no-warnings
            -o ${MG_GENERATED}/${folder} ${schema}
    DEPENDS ${siblings}
    VERBATIM)
  list(APPEND headers ${stem}_generated.h)
endforeach()
add_custom_target(mgFlatBufferHeaders DEPENDS ${headers})

# Each schemas/<folder>/<name>.proto gives <folder>/<name>.pb.h, in the library mgSchemas.
set(sources)
foreach(schema IN LISTS MG_PROTO_FILES)
  cmake_path(RELATIVE_PATH schema BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/schemas OUTPUT_VARIABLE stem)
  cmake_path(REMOVE_EXTENSION stem)
  add_custom_command(
    OUTPUT ${MG_GENERATED}/${stem}.pb.cc ${MG_GENERATED}/${stem}.pb.h
    COMMAND ${MG_PROTOC} -I ${PROJECT_SOURCE_DIR}/schemas --cpp_out=${MG_GENERATED} ${schema}
    DEPENDS ${schema}
    VERBATIM)
  list(APPEND sources ${MG_GENERATED}/${stem}.pb.cc)
endforeach()
file(CONFIGURE OUTPUT ${MG_GENERATED}/Empty.cpp CONTENT "")
add_library(mgSchemas STATIC ${sources} ${MG_GENERATED}/Empty.cpp)
target_compile_options(mgSchemas PRIVATE -w)
target_include_directories(mgSchemas SYSTEM PUBLIC $<BUILD_INTERFACE:${MG_GENERATED}>)
target_link_libraries(mgSchemas PUBLIC dep_protobuf dep_flatbuffers)
add_dependencies(mgSchemas mgFlatBufferHeaders)
