fuzz_targets += {'values': files('fuzz.c')}
