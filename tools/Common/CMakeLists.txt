mg_add_library(mgToolSupport USES mgReaders mgPasses mgWriters mgMetadata mgIR)
target_include_directories(mgToolSupport PUBLIC ${PROJECT_SOURCE_DIR}/tools)
