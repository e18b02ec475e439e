tool_sources += files('info.c', 'snapshot.c')
