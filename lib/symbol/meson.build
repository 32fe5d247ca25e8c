lib_sources += files(
  'demangle.c', 'demangle_rust.c', 'dwarf/debug.c', 'dwarf/debug_lines.c', 'dwarf/debug_values.c',
  'dwarf/lines.c', 'elf/binary.c', 'elf/binary_symbols.c', 'elf/search.c', 'elf/section.c',
  'jit/map.c', 'kernel.c', 'from_reader.c', 'location.c', 'maps.c', 'unnamed.c', 'module.c', 'space.c', 'symbolizer.c', 'table.c',
)
subdir('unwind')
