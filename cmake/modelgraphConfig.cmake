if(NOT TARGET modelgraph::modelgraph)
  include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/modelgraphTargets.cmake)
endif()
