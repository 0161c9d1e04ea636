# The libraries, for find_package(modelgraph). tools/ installs the programs.

add_library(modelgraph INTERFACE)
target_link_libraries(modelgraph INTERFACE mgReaders mgPasses mgWriters mgMetadata mgIR)
target_include_directories(modelgraph INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/modelgraph)
install(TARGETS modelgraph mgSupport mgIR mgMetadata mgSpecs mgDialects mgSchemas mgReaders mgWriters
                mgPasses
        EXPORT modelgraphTargets COMPONENT development)
install(DIRECTORY include/modelgraph TYPE INCLUDE COMPONENT development)
install(EXPORT modelgraphTargets NAMESPACE modelgraph:: DESTINATION ${package} COMPONENT development)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(modelgraphConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/modelgraphConfig.cmake cmake/Dependencies.cmake
              ${PROJECT_BINARY_DIR}/modelgraphConfigVersion.cmake
        DESTINATION ${package} COMPONENT development)
