lib_sources += files('events.c', 'import.c', 'markers.c', 'states.c', 'threads.c')
