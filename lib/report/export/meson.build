lib_sources += files('folded.c', 'pprof.c', 'speedscope.c', 'stacks.c')
