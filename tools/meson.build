tool_sources = files(run_command(list_c_files, check: true).stdout().split())
tool_deps = [
  ghcdebug_dep,
  glib,
  dependency('libedit', static: standalone, include_type: 'system'),
  dependency('ncursesw', static: standalone, include_type: 'system'),
]
