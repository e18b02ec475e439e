unit_suites += {
  'base': files('check_base.c'),
  'census_values': files('check_census_values.c'),
  'corrupt': files('check_corrupt.c'),
  'walk': files('check_walk.c'),
}
