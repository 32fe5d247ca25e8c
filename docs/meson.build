make_man = [python, files('make_man.py')]
custom_target('man3', input: public_headers, output: 'man3', depend_files: 'make_man.py',
  command: [make_man, 'headers', meson.project_version(), '@OUTPUT@', '@INPUT@'],
  install: true, install_dir: get_option('mandir'))

# These pages come from each program's --help, which a cross build cannot run.
if get_option('examples') and not meson.is_cross_build()
  custom_target('man1', input: installed_programs, output: 'man1', depend_files: 'make_man.py',
    command: [make_man, 'programs', meson.project_version(), '@OUTPUT@', '@INPUT@'],
    install: true, install_dir: get_option('mandir'))
endif
