lib_sources += files(
  'cpu_term.c', 'encode.c', 'events.c', 'group.c', 'listing.c', 'listing_table.c', 'nearest.c',
  'own_attrs.c', 'ratio_term.c', 'resolve.c', 'suggest.c', 'syntax.c', 'units.c',
)
