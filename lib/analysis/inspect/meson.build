lib_sources += files(
  'duplicates.c', 'examples.c', 'fingerprint.c', 'frame_runs.c', 'literals.c', 'memory.c', 'show.c',
  'show_numbers.c', 'show_strings.c', 'threads.c', 'term.c')
