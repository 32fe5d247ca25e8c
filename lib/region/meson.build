lib_sources += files(
  'ledger.c', 'measure.c', 'regions.c', 'strand.c', 'table.c',
)
