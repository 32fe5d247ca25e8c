lib_sources += files(
  'neighbours.c', 'quality.c', 'question.c', 'samples.c', 'top.c',
  'weights.c',
)
if fs.exists('timeline/meson.build')
  subdir('timeline')
endif
