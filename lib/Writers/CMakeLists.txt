mg_add_library(mgWriters RECURSE USES mgIR mgSchemas)
