tool_sources += files('resume.c')
