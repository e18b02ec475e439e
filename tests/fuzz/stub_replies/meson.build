fuzz_targets += {'stub_replies': files('fuzz.c')}
