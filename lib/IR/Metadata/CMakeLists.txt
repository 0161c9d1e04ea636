# mg-tblgen needs this before mgIR's tables exist, so its users link the one part of mgIR that it
# calls: ElementType.cpp.
mg_add_library(mgMetadata USES mgSupport dep_yaml)
target_compile_options(mgMetadata PRIVATE -fexceptions)
