lib_sources += files(
  'blocks.c', 'cache.c', 'closure.c', 'fetch.c', 'heap.c', 'infos.c', 'reader.c', 'roots.c',
  'statics.c', 'target.c')
