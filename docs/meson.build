if not meson.can_run_host_binaries()
  subdir_done()
endif

write_manual = executable('write_manual', '../tools/manual/main.c',
  objects: ghcdebug_tool.extract_objects(tool_sources),
  include_directories: '../tools/cli',
  dependencies: tool_deps,
  link_args: standalone ? ['-static'] : [])
completions = get_option('datadir') / 'bash-completion/completions'
custom_target('manual',
  input: '../tools/manual/completion.bash',
  output: ['ghcdebug', 'man1'],
  command: [write_manual, '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: [completions, get_option('mandir')])
install_symlink('census', pointing_to: 'ghcdebug', install_dir: completions)
