tool_sources += files('account.c', 'sample.c')
