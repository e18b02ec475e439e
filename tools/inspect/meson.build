tool_sources += files('duplicates.c', 'memory.c', 'outcome.c', 'show.c', 'threads.c')
