lib_sources += files('channel.c', 'connection.c', 'dial.c', 'fields.c', 'relay.c', 'resolve.c',
  '../../protocol/stub/pack.c')
