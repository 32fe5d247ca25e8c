lib_sources += files(
  'encode.c', 'events.c', 'group.c', 'listing.c', 'listing_table.c', 'nearest.c', 'own_attrs.c',
  'resolve.c', 'suggest.c', 'syntax.c', 'units.c',
)
