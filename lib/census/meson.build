lib_sources += files('census.c', 'custom.c', 'take.c', 'two_level.c')
