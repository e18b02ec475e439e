lib_sources += files(
  'chart.c', 'export.c', 'folded.c', 'heap_stacks.c', 'history.c', 'history_load.c', 'page.c',
  'pprof.c', 'report.c', 'speedscope.c', 'stacks.c',
)

embed = find_program('embed.py')
shared_parts = files('web/common.js', 'web/page.css', 'web/table.js')
foreach name, parts : {
  'chart': files('web/chart.js', 'web/follow.js', 'web/plot.js', 'web/profile.js'),
  'report': files('web/flame.js', 'web/report.css', 'web/report.js'),
}
  lib_sources += custom_target(name + '_page',
    input: 'web' / name + '.html',
    output: name + '_page.c',
    depend_files: [shared_parts, parts],
    command: [embed, 'gd_@0@_page'.format(name), '@INPUT@', '@OUTPUT@'])
endforeach
