fuzz_targets += {'heap': files('fuzz.c')}
