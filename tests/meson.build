check = dependency('check', required: get_option('tests'), include_type: 'system')
if not check.found()
  subdir_done()
endif

support_dep = declare_dependency(
  include_directories: 'support',
  link_with: static_library('support', 'support/fake_heap.c',
    dependencies: ghcdebug_internal_dep.partial_dependency(includes: true, compile_args: true)),
  dependencies: ghcdebug_internal_dep)
stub = '../protocol/stub'
stub_copy = [stub / 'copy.c', stub / 'descriptor.c', stub / 'emit.c', stub / 'offspring.c', stub / 'os.c']

foreach name, sources : {
  'aarch64': ['aarch64/check_aarch64.c'],
  'base': ['core/check_base.c'],
  'census_values': ['core/check_census_values.c'],
  'claims': ['process/check_claims.c'],
  'columns': ['graph/columns.c'],
  'corrupt': ['core/check_corrupt.c'],
  'dominators': ['graph/random_graphs.c'],
  'export': ['export/check_export.c'],
  'inspect': ['inspect/check_inspect.c'],
  'names': ['inspect/check_names.c', 'inspect/fake_module.c'],
  'process': ['process/check_process.c'],
  'report': ['census/report.c', 'census/formats.c', 'census/files.c', 'census/loop.c'],
  'routes': ['graph/routes.c'],
  'runtime': ['process/check_runtime.c'],
  'sample': ['sample/check_sample.c'],
  'snapshot': ['snapshot/check_snapshot.c'],
  'structures': ['graph/structures.c'],
  'stub': ['stub/units.c', 'stub/pack.c', 'stub/headroom.c', 'stub/copy.c', 'stub/transport.c', stub_copy],
  'types': ['inspect/check_types.c'],
  'walk': ['core/check_walk.c'],
}
  test(name,
    executable('check_' + name, sources, 'support/check_main.c', dependencies: [check, support_dep]),
    timeout: 300)
endforeach

# pytest runs these.
executable('check_live', 'census/live.c', 'support/check_main.c', dependencies: [check, support_dep])
executable('emit_samples', 'census/emit_samples.c', dependencies: ghcdebug_dep)
executable('export_writer', 'export/writer.c', dependencies: [ghcdebug_dep, glib])
executable('hold_heap', 'stub/hold_heap.c', dependencies: ghcdebug_dep)
executable('print_layouts', 'process/print_layouts.c', dependencies: ghcdebug_internal_dep)
executable('print_records', 'records/print_records.c', dependencies: ghcdebug_internal_dep)
executable('probe_types', 'inspect/probe.c', dependencies: ghcdebug_internal_dep)

# Each has fuzz/NAME/fuzz.c. It gets libFuzzer for tests/fuzz/run, and otherwise replays its corpus.
foreach name, more : {
  'append': [],
  'chart': [],
  'core': [],
  'ghc_debug': ['snapshot/exercise.c'],
  'heap': [],
  'names': ['inspect/fake_module.c'],
  'records': [],
  'snapshot': ['snapshot/exercise.c'],
  'stub_replies': [],
  'stub_requests': [stub_copy, stub / 'breakpoint.c', stub / 'modules.c', stub / 'peer.c',
    stub / 'request.c', stub / 'session.c'],
  'values': [],
}
  sources = ['fuzz' / name / 'fuzz.c', more]
  if get_option('fuzz')
    executable('fuzz_' + name, sources, dependencies: support_dep, link_args: '-fsanitize=fuzzer')
  else
    test('corpus_' + name,
      executable('replay_' + name, sources, 'fuzz/replay.c', dependencies: support_dep),
      args: meson.current_source_dir() / 'fuzz' / name / 'corpus')
  endif
endforeach
