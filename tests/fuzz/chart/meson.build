fuzz_targets += {'chart': files('fuzz.c')}
