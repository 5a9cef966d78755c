# find_package(cgrn) defines the target cgrn::cgrn, and cgrn_FORTRAN_MODULE: the source to add to a
# Fortran target. `python -m cgrn config --cmake-dir` prints the folder of this file.

get_filename_component(_cgrn_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(cgrn_FORTRAN_MODULE "${_cgrn_prefix}/include/cgrn.f90")

if(NOT TARGET cgrn::cgrn)
  add_library(cgrn::cgrn STATIC IMPORTED)
  set_target_properties(cgrn::cgrn PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_cgrn_prefix}/include")
  if(WIN32)
    set_target_properties(cgrn::cgrn PROPERTIES IMPORTED_LOCATION "${_cgrn_prefix}/lib/cgrn.lib")
  else()
    set_target_properties(cgrn::cgrn PROPERTIES
      IMPORTED_LOCATION "${_cgrn_prefix}/lib/libcgrn.a"
      INTERFACE_LINK_LIBRARIES m)
  endif()
endif()

unset(_cgrn_prefix)
