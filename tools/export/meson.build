tool_sources += files('export.c')
