tool_sources += files('duplicates.c', 'memory.c', 'show.c', 'threads.c')
