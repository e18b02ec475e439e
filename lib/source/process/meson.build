lib_sources += files(
  'command.c', 'copy.c', 'core.c', 'core_file.c', 'elf_file.c', 'freeze.c', 'frozen.c', 'hold.c',
  'list.c', 'loaded.c', 'mapping.c', 'moment.c', 'origin.c', 'proc.c', 'process.c', 'program.c',
  'sockets.c', 'tracees.c',
)
