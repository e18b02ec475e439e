lib_sources += files('mirror.c', 'origins.c', 'raw.c')
