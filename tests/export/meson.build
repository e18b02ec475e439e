executable('export_writer', 'writer.c', dependencies: [ghcdebug_dep, glib])
unit_suites += {'export': files('check_export.c')}
