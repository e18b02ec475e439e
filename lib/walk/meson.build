lib_sources += files('detach.c', 'marks.c', 'schedule.c', 'scout.c', 'sweep.c', 'walk.c')
