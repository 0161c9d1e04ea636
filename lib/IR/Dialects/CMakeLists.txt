mg_tblgen(decoders ${MG_GENERATED}/Decoders.inc ${MG_METADATA_FILES})
mg_add_library(mgDialects RECURSE SOURCES ${MG_GENERATED}/Decoders.inc USES mgSpecs)
target_include_directories(mgDialects SYSTEM PRIVATE ${MG_GENERATED})
