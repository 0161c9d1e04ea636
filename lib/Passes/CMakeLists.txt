mg_add_library(mgPasses RECURSE USES mgDialects)
