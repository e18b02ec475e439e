tool_sources += files('census.c', 'outputs.c', 'budgets.c')
