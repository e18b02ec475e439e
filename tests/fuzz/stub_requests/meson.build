fuzz_targets += {'stub_requests': files('fuzz.c',
  '../../../protocol/stub/breakpoint.c',
  '../../../protocol/stub/copy.c',
  '../../../protocol/stub/emit.c',
  '../../../protocol/stub/modules.c',
  '../../../protocol/stub/os.c',
  '../../../protocol/stub/peer.c',
  '../../../protocol/stub/request.c',
  '../../../protocol/stub/session.c')}
