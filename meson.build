project('libpmutrace', 'c', license: 'MIT', meson_version: '>= 1.0',
        version: run_command('sh', files('pkgconfig/version'), check: true).stdout().strip(),
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
fs = import('fs')
fs.read('include/pmutrace/version.h') # so that a new version configures the build again
python = find_program('python3', native: true)

add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments('-Wshadow', '-Wvla', '-Wundef', '-Wstrict-prototypes',
    '-Wmissing-prototypes', '-Wformat-security', '-Wno-unused-parameter',
    '-Wno-missing-field-initializers', '-Wno-format-truncation'),
  language: 'c')
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

clang = find_program('clang', native: true, required: get_option('bpf'))
features = {
  'BPF': dependency('libbpf', version: '>= 1.0', required: get_option('bpf').require(clang.found())),
  'TRACEEVENT': dependency('libtraceevent', required: get_option('traceevent')),
  'ZSTD': dependency('libzstd', required: get_option('zstd')),
  'ZLIB': dependency('zlib', required: get_option('zlib')),
  'DEFLATE': dependency('libdeflate', required: get_option('deflate')),
  'LZMA': dependency('liblzma', required: get_option('lzma')),
}
# The first list has pkg-config files; the second does not.
lib_packages = [dependency('json-c'), dependency('libelf')]
lib_system = [dependency('threads'), cc.find_library('m')]
# With a section for each function and object, a static link can drop what a program does not use.
feature_args = ['-ffunction-sections', '-fdata-sections']
foreach name, package : features
  feature_args += '-DPT_HAVE_@0@=@1@'.format(name, package.found().to_int())
  if package.found()
    lib_packages += package
  endif
endforeach
# It comes only as a static library, of which the linker takes just the demanglers.
iberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h',
  header_args: '-DHAVE_DECL_BASENAME=1', required: get_option('demangle'))
feature_args += '-DPT_HAVE_DEMANGLE=@0@'.format(iberty.found().to_int())
if iberty.found()
  lib_system += iberty
endif

subdir('include')
bpf_objects = []
if features['BPF'].found()
  subdir('bpf')
endif
subdir('lib')
if get_option('examples')
  subdir('examples')
endif
subdir('pkgconfig')
if not meson.is_subproject()
  subdir('docs')
endif
check = dependency('check', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if check.found() and get_option('examples')
  # The peer of our own reader of DWARF.
  libdw = dependency('libdw', required: false)
  check = declare_dependency(dependencies: [check, libdw],
    compile_args: '-DTEST_HAVE_LIBDW=@0@'.format(libdw.found().to_int()))
  subdir('tests')
endif
