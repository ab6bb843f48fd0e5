# Defines wavesmith::wavesmith, which is shared, and wavesmith::static.
if(TARGET wavesmith::wavesmith)
  return()
endif()
get_filename_component(_wavesmith "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_wavesmith "${_wavesmith}/../../.." ABSOLUTE)

add_library(wavesmith::wavesmith SHARED IMPORTED)
set_target_properties(wavesmith::wavesmith PROPERTIES
  IMPORTED_LOCATION "${_wavesmith}/lib/libwavesmith.so.0"
  IMPORTED_SONAME libwavesmith.so.0
  INTERFACE_INCLUDE_DIRECTORIES "${_wavesmith}/include")

add_library(wavesmith::static STATIC IMPORTED)
set_target_properties(wavesmith::static PROPERTIES
  IMPORTED_LOCATION "${_wavesmith}/lib/libwavesmith.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_wavesmith}/include"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m;rt;util")
unset(_wavesmith)
