libuv = dependency(standalone ? ['libuv-static', 'libuv'] : ['libuv'], static: standalone)
lib_deps = [
  glib,
  libuv,
  dependency('msgpack-c', 'msgpack', static: standalone, include_type: 'system'),
  dependency('libzstd', static: standalone),
  dependency('libelf', static: standalone),
  dependency('liblzma', static: standalone),
  dependency('zlib', static: standalone),
  dependency('threads'),
  cc.find_library('m'),
]
private_headers = include_directories('.', '../protocol')

# Each folder adds its files.
lib_sources = []
foreach part : [
  'base', 'rts', 'rts/runtime', 'transport',
  'source', 'source/stub', 'source/ghc_debug', 'source/process', 'source/snapshot',
  'source/symbols',
  'heap', 'heap/names', 'walk', 'census', 'census/named',
  'analysis/graph', 'analysis/inspect', 'analysis/leaks', 'analysis/sample',
  'report', 'report/snapshot', 'report/export',
]
  subdir(part)
endforeach

version_script = meson.current_source_dir() / 'ghcdebug.map'
libraries = build_target('ghcdebug', lib_sources,
  target_type: standalone ? 'static_library' : 'both_libraries',
  include_directories: [public_headers, private_headers],
  dependencies: lib_deps,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  version: meson.project_version(),
  install: not standalone)
static_lib = standalone ? libraries : libraries.get_static_lib()

# The public headers alone, for the tools and the examples.
ghcdebug_dep = declare_dependency(
  include_directories: public_headers,
  link_whole: static_lib,
  dependencies: lib_deps)
# The private ones too, for the tests.
ghcdebug_internal_dep = declare_dependency(
  include_directories: private_headers,
  dependencies: ghcdebug_dep)

if not standalone
  install_headers('../include/ghcdebug.h')
  install_subdir('../include/ghcdebug', install_dir: get_option('includedir'))
  # Public so that a host which embeds us in its libuv or GLib loop needs no further flags.
  import('pkgconfig').generate(libraries,
    name: 'ghcdebug',
    requires: ['libuv', 'glib-2.0'],
    description: 'Shows what fills the heap of a running Haskell program')
endif
