check = dependency('check', required: get_option('tests'), include_type: 'system')
if not check.found()
  subdir_done()
endif

subdir('support')
# Each folder adds its Check suites as  unit_suites += {'name': files('a.c', ...)}
unit_suites = {}
foreach part : [
  'core', 'stub', 'census', 'snapshot', 'process', 'sample', 'graph', 'inspect', 'export',
  'records', 'fuzz',
]
  subdir(part)
endforeach

foreach name, sources : unit_suites
  test(name,
    executable('check_' + name, sources, 'support/check_main.c', dependencies: [check, support_dep]),
    timeout: 300)
endforeach
