lib_sources += files(
  'classes.c', 'column.c', 'dominate.c', 'filters.c', 'fold.c', 'graph.c', 'index.c', 'path.c',
  'reach.c', 'referrers.c', 'retainers.c', 'roots.c', 'scan.c', 'shapes.c', 'spine.c', 'trail.c',
  'tree.c',
)
