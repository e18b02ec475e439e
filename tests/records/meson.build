executable('print_records', 'print_records.c', dependencies: ghcdebug_internal_dep)
