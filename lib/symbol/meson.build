lib_sources += files(
  'dwarf/debug.c', 'dwarf/debug_lines.c', 'dwarf/debug_values.c', 'dwarf/lines.c', 'dwarf/split.c',
  'elf/binary.c', 'elf/binary_symbols.c', 'elf/embedded.c', 'elf/go.c', 'elf/hunt.c', 'elf/plt.c',
  'elf/search.c', 'elf/search_debug.c', 'elf/section.c',
  'jit/dump.c', 'jit/history.c', 'jit/jit.c', 'jit/perf_map.c',
  'demangle.c', 'draft.c', 'file_code.c', 'forget.c', 'from_reader.c', 'jit_code.c', 'kernel.c',
  'kernel_code.c', 'loaded.c', 'location.c', 'maps.c', 'module.c', 'modules.c', 'observe.c', 'overlay.c',
  'process.c', 'public.c', 'space.c', 'spaces.c', 'stack.c', 'subject.c', 'symbolizer.c', 'table.c',
  'unnamed.c',
  'traced.c',
)
subdir('unwind')
