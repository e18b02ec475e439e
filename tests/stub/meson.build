unit_suites += {'stub': files('units.c', 'pack.c', 'headroom.c', 'copy.c', 'transport.c',
  '../../protocol/stub/copy.c',
  '../../protocol/stub/emit.c',
  
  '../../protocol/stub/offspring.c',
  '../../protocol/stub/os.c')}

executable('hold_heap', 'hold_heap.c', dependencies: ghcdebug_dep)
