support_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library('support', 'fake_heap.c', dependencies: ghcdebug_internal_dep.partial_dependency(includes: true, compile_args: true)),
  dependencies: ghcdebug_internal_dep)
