# One table for each folder of metadata/, so that a change recompiles only its own.
set(tables ${MG_GENERATED}/Dialects.cpp)
mg_tblgen(index ${tables} ${MG_METADATA_FILES})
list(TRANSFORM MG_METADATA_FILES REPLACE ".*/([^/]+)/[^/]+$" "\\1" OUTPUT_VARIABLE groups)
list(REMOVE_DUPLICATES groups)
foreach(group IN LISTS groups)
  file(GLOB files ${PROJECT_SOURCE_DIR}/metadata/${group}/*.yaml)
  mg_tblgen(schemas ${MG_GENERATED}/${group}_schemas.cpp ${files})
  list(APPEND tables ${MG_GENERATED}/${group}_schemas.cpp)
endforeach()

mg_add_library(mgIR SOURCES ${tables} USES mgSupport)

add_subdirectory(Metadata)
add_subdirectory(Specs)
add_subdirectory(Dialects)
