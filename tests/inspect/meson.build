unit_suites += {
  'names': files('check_names.c', 'fake_module.c'),
  'inspect': files('check_inspect.c'),
}
