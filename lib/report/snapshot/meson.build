lib_sources += files(
  'builder.c', 'encoder.c', 'kept.c', 'output.c', 'series.c', 'snapshot.c', 'statics.c', 'tables.c',
  'windows.c', '../../rts/structure.c')
