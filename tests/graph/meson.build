unit_suites += {
  'columns': files('columns.c'),
  'dominators': files('random_graphs.c'),
  'routes': files('routes.c'),
  'structures': files('structures.c'),
}
