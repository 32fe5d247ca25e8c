lib_sources += files(
  'arrow.c', 'batch.c', 'csv.c', 'cursor.c', 'json.c', 'number.c', 'rows.c', 'table.c', 'text.c',
  'write.c',
)
foreach file : ['../event/listing_table.c', '../metric/table.c', '../tally/table.c']
  if not fs.read(fs.parent(file) / 'meson.build').contains('\'' + fs.name(file))
    lib_sources += files(file)
  endif
endforeach
