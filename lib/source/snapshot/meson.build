lib_sources += files('file.c', 'format.c', 'memory.c', 'source.c', 'table.c', 'window.c')
