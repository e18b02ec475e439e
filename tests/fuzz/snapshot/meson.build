fuzz_targets += {'snapshot': files('fuzz.c', '../../snapshot/exercise.c')}
