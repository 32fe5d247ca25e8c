lib_sources += files('carry.c', 'namer.c', 'stacks.c')
