counter_bench = executable('bench-counter', 'counter.c', dependencies: pmutrace_dep)
foreach name : ['read', 'open-close']
  benchmark('counter-' + name, counter_bench, args: name)
endforeach
benchmark('counter-stat', counter_bench, args: ['stat', programs['pmutrace-stat']], timeout: 120)
