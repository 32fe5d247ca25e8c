import('pkgconfig').generate(name: 'pmutrace', filebase: 'pmutrace',
  description: 'Performance counters, kernel traces and profiles for Linux programs',
  libraries: libpmutrace, requires_private: lib_packages, libraries_private: lib_system)

needs = []
foreach package : lib_packages
  needs += package.name()
endforeach
cmake_values = {
  'VERSION': meson.project_version(),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'LIBRARY': fs.name(libpmutrace.full_path()),
  'PACKAGES': ' '.join(needs),
  'SYSTEM_LIBRARIES': iberty.found() ? '-pthread;m;iberty' : '-pthread;m',
}
foreach name : ['pmutrace-config.cmake', 'pmutrace-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake/pmutrace', install_tag: 'devel')
endforeach

# bash-completion loads the file that has the command's name.
if get_option('examples')
  completions = get_option('datadir') / 'bash-completion/completions'
  install_data('completion.bash', rename: 'pmutrace', install_dir: completions)
  foreach program : installed_programs
    install_symlink(program.name(), pointing_to: 'pmutrace', install_dir: completions)
  endforeach
endif
