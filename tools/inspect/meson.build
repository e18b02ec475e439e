tool_sources += files('duplicates.c', 'outcome.c', 'show.c', 'threads.c')
