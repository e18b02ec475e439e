lib_sources += files('build.c', 'memory.c', 'roots.c', 'running.c', 'runtime.c', 'series.c', 'state.c')
