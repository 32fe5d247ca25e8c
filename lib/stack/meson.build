lib_sources += files('namer.c', 'stacks.c')
