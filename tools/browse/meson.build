tool_sources += files(
  'actions.c', 'browse.c', 'closure.c', 'draw.c', 'graph_listings.c', 'keys.c', 'listings.c',
  'nodes.c', 'view.c', 'worker.c',
)
tool_deps += dependency('ncursesw', static: standalone, include_type: 'system')
