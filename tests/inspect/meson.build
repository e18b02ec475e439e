unit_suites += {
  'names': files('check_names.c', 'fake_module.c'),
  'types': files('check_types.c'),
  'inspect': files('check_inspect.c'),
}

# test_types.py runs this one.
executable('probe_types', 'probe.c', dependencies: ghcdebug_internal_dep)
