cmake_minimum_required(VERSION 3.25)
project(house-lint LANGUAGES CXX)

find_package(modelgraph REQUIRED)

add_executable(house-lint HouseLint.cpp)
target_link_libraries(house-lint PRIVATE modelgraph::modelgraph)
