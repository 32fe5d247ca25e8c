subdir('common')

program_sources = files(
  'agent.c', 'flight.c', 'microbench.c', 'pmutrace-analyze.c', 'pmutrace-catalog.c',
  'pmutrace-convert.c', 'pmutrace-latency.c',
  'pmutrace-list.c', 'pmutrace-llcstat.c', 'pmutrace-metric.c', 'pmutrace-openclose.c',
  'pmutrace-profile.c', 'pmutrace-record.c', 'pmutrace-report.c', 'pmutrace-resolve.c',
  'pmutrace-stat.c', 'region.c', 'service.c', 'wakeups.c', 'write.c',
)

programs = {}
installed_programs = []
foreach source : program_sources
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
