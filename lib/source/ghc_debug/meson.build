lib_sources += files(
  'answers.c', 'capture.c', 'conversation.c', 'file.c', 'groups.c', 'guard.c', 'image.c', 'input.c',
  'stream.c', 'stub.c', 'survey.c')
