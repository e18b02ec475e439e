# The man pages and the completion are made from --help, so that they cannot go stale.
if not meson.can_run_host_binaries()
  subdir_done()
endif

python = [find_program('python3'), '-B']
help_reader = files('../tools/completion/help_text.py')
completions = get_option('datadir') / 'bash-completion/completions'

custom_target('man',
  input: '../tools/completion/man_pages.py',
  output: 'man1',
  command: [python, '@INPUT@', ghcdebug_tool, '@OUTPUT@'],
  depend_files: help_reader,
  install: true,
  install_dir: get_option('mandir'))

custom_target('completion',
  input: ['../tools/completion/bash_completion.py', '../tools/completion/template.bash'],
  output: 'ghcdebug',
  command: [python, '@INPUT0@', ghcdebug_tool, '@INPUT1@'],
  capture: true,
  depend_files: help_reader,
  install: true,
  install_dir: completions)
install_symlink('census', pointing_to: 'ghcdebug', install_dir: completions)
