fuzz_targets += {'names': files('fuzz.c', '../../inspect/fake_module.c')}
