set(config ${PROJECT_SOURCE_DIR}/tools/mglint/Config.cpp)
set_source_files_properties(${config} PROPERTIES COMPILE_OPTIONS -fexceptions)
add_library(mgFuzzing STATIC Targets.cpp Mutator.cpp ${config}
                             ${PROJECT_SOURCE_DIR}/tools/mglint/Paths.cpp)
target_link_libraries(mgFuzzing PUBLIC mgToolSupport)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_executable(mg-mutate mg-mutate.cpp)
target_link_libraries(mg-mutate PRIVATE mgFuzzing)

if(MG_SANITIZE MATCHES fuzzer)
  add_executable(mg-fuzz mg-fuzz.cpp)
  target_link_libraries(mg-fuzz PRIVATE mgFuzzing)
  target_link_options(mg-fuzz PRIVATE -fsanitize=fuzzer)
endif()
