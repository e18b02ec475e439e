fuzz_targets += {'ghc_debug': files('fuzz.c', '../../snapshot/exercise.c')}
