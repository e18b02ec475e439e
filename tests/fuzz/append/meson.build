fuzz_targets += {'append': files('fuzz.c')}
