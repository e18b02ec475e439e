lib_sources += files('named_keys.c')
