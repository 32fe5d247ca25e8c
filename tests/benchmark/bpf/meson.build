if features['BPF'].found()
  foreach name : ['load', 'switch']
    benchmark('bpf-' + name, executable('bench-bpf-' + name, name + '.c', dependencies: internal_dep),
      timeout: 300)
  endforeach
endif
