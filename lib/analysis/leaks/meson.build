lib_sources += files('contents.c', 'explain.c', 'growth.c', 'holder.c', 'leaks.c', 'survey.c', 'waste.c')
