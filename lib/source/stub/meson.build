lib_sources += files('frozen.c', 'modules.c', 'origin.c', 'ranges.c', 'tables.c')
