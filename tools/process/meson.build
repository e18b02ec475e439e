tool_sources += files('list.c')
