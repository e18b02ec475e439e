lib_sources += files(
  'block.c', 'closure.c', 'edges.c', 'frame.c', 'info.c', 'layout.c', 'thread.c', 'type.c')
