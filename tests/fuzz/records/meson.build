fuzz_targets += {'records': files('fuzz.c')}
