unit_suites += {
  'claims': files('check_claims.c'),
  'process': files('check_process.c'),
  'runtime': files('check_runtime.c'),
}
executable('print_layouts', 'print_layouts.c', dependencies: ghcdebug_internal_dep)
