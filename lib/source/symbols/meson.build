lib_sources += files(
  'demangle.c', 'elf_table.c', 'ipe.c', 'modules.c', 'symbols.c', '../../rts/provenance.c')
