executable('export_writer', 'writer.c', dependencies: [ghcdebug_dep, glib])
