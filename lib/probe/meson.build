lib_sources += files(
  'cookies.c', 'define.c', 'exits.c', 'file.c', 'instruction.c', 'listing.c', 'locate.c', 'multi.c', 'names.c',
  'sites.c', 'usdt.c',
)
