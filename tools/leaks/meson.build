tool_sources += files('leaks.c')
