# Defines fusel::libzip where libzip is installed. The build and the installed package both use this, since libzip's
# own package fails on Debian unless its programs are installed too.
find_path(LIBZIP_INCLUDE_DIR zip.h)
find_library(LIBZIP_LIBRARY zip)
if(LIBZIP_INCLUDE_DIR AND LIBZIP_LIBRARY AND NOT TARGET fusel::libzip)
    add_library(fusel::libzip UNKNOWN IMPORTED GLOBAL)
    set_target_properties(fusel::libzip PROPERTIES
        IMPORTED_LOCATION ${LIBZIP_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${LIBZIP_INCLUDE_DIR})
endif()
