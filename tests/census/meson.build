unit_suites += {'report': files('report.c', 'formats.c', 'files.c', 'loop.c')}

# These two are run by test_census_api.py and test_census_readers.py.
executable('check_live', 'live.c', '../support/check_main.c', dependencies: [check, support_dep])
executable('emit_samples', 'emit_samples.c', dependencies: ghcdebug_dep)
