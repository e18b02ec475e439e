tool_sources += files('diff.c', 'dominators.c', 'retainers.c', 'shared.c')
