lib_sources += files('env.c', 'error.c', 'file.c', 'queue.c', 'text.c')
