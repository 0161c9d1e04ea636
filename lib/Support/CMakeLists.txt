mg_add_library(mgSupport USES dep_llvm dep_fmt Threads::Threads)
set_source_files_properties(Version.cpp PROPERTIES COMPILE_DEFINITIONS MG_VERSION="${PROJECT_VERSION}")
