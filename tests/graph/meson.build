unit_suites += {
  'columns': files('columns.c'),
  'dominators': files('random_graphs.c'),
  'structures': files('structures.c'),
}
