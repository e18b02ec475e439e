tool_sources += files('command.c', 'main.c', 'messages.c', 'targets.c', 'values.c')
