common = static_library('common',
  run_command(sources_in, 'common/*.c', check: true).stdout().split(), dependencies: pmutrace_dep)

programs = {}
installed_programs = []
foreach source : run_command(sources_in, '*.c', check: true).stdout().split()
  name = fs.stem(source)
  is_program = name.startswith('pmutrace-')
  programs += {name: executable(name, source, link_with: is_program ? common : [],
    dependencies: [pmutrace_dep, lib_system], install: is_program)}
  installed_programs += is_program ? programs[name] : []
endforeach
alias_target('programs', installed_programs)

if get_option('catalog_source').length() > 0
  catalog_sources = []
  foreach source : get_option('catalog_source')
    catalog_sources += meson.project_source_root() / source
  endforeach
  custom_target('catalog', output: 'catalog.bin',
    command: [programs['pmutrace-catalog'], '-o', '@OUTPUT@', catalog_sources],
    install: true, install_dir: get_option('datadir') / 'pmutrace')
endif
