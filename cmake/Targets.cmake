find_program(MG_CCACHE ccache)
if(MG_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let checkouts in different folders share compiled files.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${MG_CCACHE})
endif()

add_compile_options(-fno-exceptions -ffunction-sections -fdata-sections -Wall -Wextra
                    -Wno-unused-parameter -Wno-missing-field-initializers
                    # Clang flags the insides of std::stable_sort in libstdc++ 12.
                    -Wno-deprecated-declarations
                    # Debian's LLVM does not trap an unchecked Error at run time.
                    -Werror=unused-result
                    $<$<BOOL:${MG_WERROR}>:-Werror>)
add_link_options(-Wl,--gc-sections)

if(MG_SANITIZE)
  add_compile_options(-fsanitize=${MG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${MG_SANITIZE})
elseif(MG_STATIC)
  add_link_options(-static)
endif()

# mg_add_library(<name> [RECURSE] [SOURCES <extra file>...] [USES <library>...])
# A layer made of the .cpp files in the current folder.
function(mg_add_library name)
  cmake_parse_arguments(ARG "RECURSE" "" "SOURCES;USES" ${ARGN})
  if(ARG_RECURSE)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  else()
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(${name} STATIC ${sources} ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                     PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_link_libraries(${name} PUBLIC ${ARG_USES})
endfunction()
