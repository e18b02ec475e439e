lib_sources += files(
  'sink.c', 'outputs.c', 'log_file.c', 'log_stream.c', 'ending.c', 'listen.c', 'budget.c',
  'format.c', 'table.c', 'json.c', 'csv.c', 'hp.c', 'ghc_debug_text.c', 'prometheus.c', 'trace.c',
  'profile.c', 'job.c',
)
