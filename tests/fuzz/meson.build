# Each folder adds  fuzz_targets += {'NAME': files('fuzz.c', ...)}
fuzz_targets = {}
foreach folder : run_command('find', '.', '-mindepth', '2', '-name', 'meson.build', '-printf', '%h\n', check: true).stdout().split()
  subdir(fs.name(folder))
endforeach

# With libFuzzer for tests/fuzz/run. Otherwise the corpus is replayed as a test.
foreach name, sources : fuzz_targets
  if get_option('fuzz')
    executable('fuzz_' + name, sources, dependencies: support_dep, link_args: '-fsanitize=fuzzer')
  else
    test('corpus_' + name,
      executable('replay_' + name, sources, 'replay.c', dependencies: support_dep),
      args: meson.current_source_dir() / name / 'corpus')
  endif
endforeach
