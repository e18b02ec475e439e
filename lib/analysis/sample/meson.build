lib_sources += files('account.c', 'fold.c', 'naming.c', 'probe.c', 'sample.c', 'ticker.c',
                     '../../rts/activity.c', '../../rts/procedure.c')
