unit_suites += {'sample': files('check_sample.c')}
