lib_sources += files(
  'demangle.c', 'elf_table.c', 'ipe.c', 'modules.c', 'sorted.c', 'symbols.c', '../../rts/provenance.c')
