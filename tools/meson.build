# Each folder adds its files, and any library of its own.
tool_sources = []
tool_deps = [ghcdebug_dep, glib]
foreach part : [
  'cli', 'census', 'snapshot', 'resume', 'process', 'graph', 'inspect', 'leaks', 'export',
  'browse', 'sample',
]
  subdir(part)
endforeach
