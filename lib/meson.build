# One line for each layer, lowest first. Each folder lists its own sources.
lib_sources = []
foreach module : [
  'base',
  'sys', 'codec', 'record',
  'catalog', 'bpf', 'table', 'tracedat', 'symbol',
  'event', 'filter', 'perfdata', 'render', 'stack',
  'probe',
  'attach',
  'counter', 'sampler', 'tally', 'tracer', 'reader',
  'metric', 'timeline',
  'profile', 'region', 'stat',
  'export', 'capture',
  'analysis',
]
  subdir(module)
endforeach

version = meson.project_version().split('.')
lib_args = [
  '-DPT_VERSION="@0@"'.format(meson.project_version()),
  '-DPT_VERSION_NUMBER=@0@'.format(
    version[0].to_int() * 10000 + version[1].to_int() * 100 + version[2].to_int()),
  '-DPT_DATADIR="@0@"'.format(get_option('prefix') / get_option('datadir') / 'pmutrace'),
]

lib_args += feature_args
lib_dependencies = lib_packages + lib_system
# Not -I, with which sys/procfs.h would hide the C library's header of that name.
lib_args += '-iquote' + meson.current_source_dir()
lib_include = [public_include]

# Compiled once, for both libraries and for the tests that reach inside.
objects = static_library('objects', lib_sources, bpf_objects, c_args: lib_args, dependencies: lib_dependencies,
  include_directories: lib_include, pic: true, gnu_symbol_visibility: 'hidden',
  implicit_include_directories: false, override_options: ['b_lto=false'])
internal_dep = declare_dependency(link_with: objects, compile_args: lib_args,
  dependencies: lib_dependencies, include_directories: lib_include)

version_script = files('libpmutrace.map')
libpmutrace = shared_library('pmutrace', link_whole: objects, dependencies: lib_dependencies,
  include_directories: public_include, implicit_include_directories: false,
  version: meson.project_version(), install: true, link_depends: version_script,
  # Bound at load, so that no first call pays for the dynamic linker.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'libpmutrace.map', '-Wl,-z,now'])

libpmutrace_archive = custom_target('archive', input: objects, output: 'libpmutrace.a',
  command: [find_program('make-archive'), '@INPUT@', '@OUTPUT@', find_program('objcopy'),
            find_program('ar'), cc.cmd_array()],
  build_by_default: not meson.is_subproject(), install: true, install_dir: get_option('libdir'))

pmutrace_dep = declare_dependency(link_with: libpmutrace, include_directories: public_include)
meson.override_dependency('pmutrace', pmutrace_dep)
