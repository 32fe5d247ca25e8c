test_needs += executable('list-records', 'list-records.c', dependencies: pmutrace_dep)
