libuv = dependency(standalone ? ['libuv-static', 'libuv'] : ['libuv'], static: standalone)
lib_deps = [
  glib,
  libuv,
  dependency('msgpack-c', 'msgpack', static: standalone, include_type: 'system'),
  dependency('libzstd', static: standalone),
  dependency('libelf', static: standalone),
  dependency('libdw', static: standalone),
  dependency('liblzma', static: standalone),
  dependency('liblz4', static: standalone),
  dependency('sqlite3', static: standalone),
  dependency('zlib', static: standalone),
  dependency('threads'),
  cc.find_library('m'),
]
private_headers = include_directories('.', '../protocol')

lib_sources = files(run_command(list_c_files, check: true).stdout().split(),
  '../protocol/stub/headroom.c', '../protocol/stub/pack.c')

# The table of formats has a row for each file of report/formats.
format_rows = run_command('sh', '-c', 'ls report/formats | sed "s/^/X(/; s/[.]c$/)/"', check: true)
configure_file(output: 'format_rows.h', configuration: {'GD_FORMATS': ' '.join(format_rows.stdout().split())})

embed = find_program('report/page/embed.py')
page_parts = run_command('find', 'report/page', '-name', '*.js', '-o', '-name', '*.css', check: true)
foreach name : ['chart', 'report']
  lib_sources += custom_target(name + '_page',
    input: 'report/page' / name + '.html',
    output: name + '_page.c',
    depend_files: page_parts.stdout().split(),
    command: [embed, 'gd_@0@_page'.format(name), '@INPUT@', '@OUTPUT@'])
endforeach

headers = run_command('find', '../include/ghcdebug', '-name', '*.h', check: true).stdout().split()
lib_sources += custom_target('opts_tables',
  input: headers,
  output: 'opts_tables.c',
  capture: true,
  command: [find_program('base/opts_tables.py'), '@INPUT@'])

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
  import('pkgconfig').generate(libraries,
    name: 'ghcdebug',
    description: 'Shows what fills the heap of a running Haskell program')
endif
