project('libghcdebug', 'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

fs = import('fs')
cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGD_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat-security', '-Wvla'),
  language: 'c')

standalone = get_option('standalone')
glib = dependency('glib-2.0', version: '>= 2.68', static: standalone, include_type: 'system')
public_headers = include_directories('include')
# Every C file under lib/ and tools/ is built. After adding one: meson setup --reconfigure.
list_c_files = ['sh', '-c', 'find * -name "*.c" ! -name main.c | LC_ALL=C sort']

subdir('lib')
subdir('tools')
# Declared here so that they are built at the top of the build folder.
ghcdebug_tool = executable('ghcdebug', 'tools/cli/main.c', tool_sources,
  include_directories: 'tools/cli',
  dependencies: tool_deps,
  link_args: standalone ? ['-static'] : [],
  install: true)
custom_target('census',
  output: 'census',
  command: ['ln', '-sf', 'ghcdebug', '@OUTPUT@'],
  depends: ghcdebug_tool,
  build_by_default: true)
install_symlink('census', pointing_to: 'ghcdebug', install_dir: get_option('bindir'))

subdir('examples')
subdir('docs')
if not standalone
  subdir('tests')
endif
