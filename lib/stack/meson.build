lib_sources += files('stacks.c')
