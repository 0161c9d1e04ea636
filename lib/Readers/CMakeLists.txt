mg_add_library(mgReaders RECURSE USES mgIR mgSchemas dep_minizip)
