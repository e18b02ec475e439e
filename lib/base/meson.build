lib_sources += files('env.c', 'error.c', 'file.c', 'memory.c', 'queue.c', 'sort.c', 'sorted.c', 'text.c', 'thread.c')
