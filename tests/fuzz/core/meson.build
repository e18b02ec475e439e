fuzz_targets += {'core': files('fuzz.c')}
