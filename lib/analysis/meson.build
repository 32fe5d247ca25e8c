lib_sources += files(
)
if fs.exists('timeline/meson.build')
  subdir('timeline')
endif
