mg_add_library(mgSupport USES dep_llvm dep_fmt Threads::Threads)
