unit_suites += {'snapshot': files('check_snapshot.c')}
