lib_sources += files('describe.c', 'names.c', 'spelling.c', 'thread_text.c')
