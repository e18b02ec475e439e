lib_sources += files(
  'copies.c', 'copies_of_arrays.c', 'copies_of_strings.c', 'duplicates.c', 'examples.c', 'fingerprint.c', 'frame_runs.c', 'literals.c', 'memory.c', 'show.c',
  'show_numbers.c', 'show_strings.c', 'slice.c', 'threads.c', 'term.c')
