# Linked as a user's program would be: to the shared library, through the public headers.
if not standalone
  foreach name, needs : {
    'minimal_census': [],
    'custom_census': [],
    'custom_sink': [],
    'libuv_loop': [libuv],
    'glib_loop': [glib],
    'watchdog': [],
  }
    executable(name, name + '.c',
      include_directories: public_headers,
      link_with: libraries.get_shared_lib(),
      dependencies: needs)
  endforeach
endif
