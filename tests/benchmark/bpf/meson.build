if features['BPF'].found()
  foreach name : ['load', 'switch']
    benchmark('bpf-' + name, executable('bench-bpf-' + name, name + '.c', dependencies: internal_dep),
      timeout: 300)
  endforeach
endif
benchmark('bpf-cgroups', executable('bench-cgroups', 'cgroups.c', dependencies: pmutrace_dep), timeout: 600)
