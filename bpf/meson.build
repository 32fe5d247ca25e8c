# The programs use no system header, so the byte order is all that they need of the machine.
bpf_compile = [clang, '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel', '-mcpu=v3',
  '-O2', '-std=gnu11', '-ffreestanding', '-nostdlibinc', '-fno-stack-protector',
  '-fno-strict-aliasing', '-Wall', '-I', meson.project_source_root() / 'lib']

bpf_programs = []
foreach name : ['alloc', 'cgroups', 'count', 'family', 'gate', 'latency', 'tally', 'terms']
  bpf_programs += custom_target(input: name + '.c', output: name + '.bpf', depfile: name + '.d',
    command: [bpf_compile, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach

bpf_objects += custom_target(input: bpf_programs, output: 'programs.c',
  command: [python, files('embed.py'), '@OUTPUT@', '@INPUT@'])
