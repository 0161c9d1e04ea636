mg_add_library(mgSpecs RECURSE USES mgIR)
