lib_sources = files(
  'base/arena.c', 'base/ascii.c', 'base/context.c', 'base/error.c', 'base/file.c',
  'base/intern.c', 'base/job.c', 'base/map.c', 'base/output.c', 'base/sized.c', 'base/text.c',
  'base/vec.c', 'base/version.c',
  'codec/compress.c', 'codec/gzip.c', 'codec/json.c',
  'counter/counters.c', 'counter/group.c', 'counter/groups.c', 'counter/groups_open.c',
  'counter/hotplug.c', 'counter/roaming.c', 'counter/rows.c', 'counter/shares.c',
  'counter/shares_names.c', 'counter/cells.c', 'counter/tool.c', 'counter/user_read.c',
  'catalog/builtin.c', 'catalog/build.c', 'catalog/dir.c', 'catalog/image.c',
  'catalog/json.c', 'catalog/list.c', 'catalog/mapfile.c',
  'catalog/match.c', 'catalog/perf.c', 'catalog/source.c',
  'catalog/tree.c', 'catalog/vendor.c', 'catalog/catalog.c', 'event/encode.c',
  'event/events.c', 'event/group.c', 'event/listing.c', 'event/nearest.c', 'event/resolve.c',
  'event/suggest.c', 'event/syntax.c', 'event/tracepoint.c', 'event/units.c',
  'filter/compile.c', 'filter/ftrace.c', 'attach/gate.c', 'bpf/layout.c', 'bpf/load.c',
  'filter/parse.c', 'bpf/sums.c', 'filter/terms.c', 'attach/tracepoint.c', 'attach/user.c',
  'filter/values.c',
  'metric/choose.c', 'metric/definitions.c', 'metric/evaluate.c', 'metric/formula.c',
  'metric/link.c', 'metric/literals.c', 'metric/metrics.c', 'metric/plan.c', 'metric/probe.c',
  'metric/saved.c',
  'perfdata/buildid.c', 'perfdata/features.c', 'perfdata/header.c', 'perfdata/names.c',
  'perfdata/perfdata.c', 'perfdata/queue.c', 'perfdata/scan.c',
  'export/calltree.c', 'export/export.c', 'profile/import_clock.c', 'profile/import_fields.c',
  'profile/import_samples.c', 'profile/import_switches.c', 'profile/import_tasks.c',
  'profile/import_trace_events.c', 'profile/import_trace_marks.c', 'profile/import_trace_sched.c',
  'profile/import_trace_spans.c', 'profile/import_trace_stacks.c', 'profile/import_trace.c',
  'profile/import.c', 'export/lanes.c', 'profile/profile.c', 'profile/stacks.c',
  'export/subset.c', 'profile/summary.c', 'profile/threads.c', 'profile/tracks.c',
  'export/viewer_markers.c', 'export/viewer.c', 'export/firefox.c',
  'export/folded.c', 'export/gecko.c', 'export/pprof.c',
  'export/svg.c',
  'reader/copy.c', 'reader/open.c',
  'record/field.c', 'record/ftrace/format.c', 'record/ftrace/page.c', 'record/reader.c', 'record/perf/sample.c',
  'record/perf/side_band.c', 'record/selection.c', 'record/source.c', 'record/ftrace/tables.c',
  'record/ftrace/tracing.c',
  'render/evaluate.c', 'render/expression.c', 'render/fill.c', 'render/json.c', 'render/lines.c',
  'render/printer.c', 'render/renderer.c', 'render/template.c', 'render/token.c',
  'render/traceevent.c',
  'sampler/census.c', 'sampler/connect.c', 'sampler/describe.c', 'sampler/plan.c',
  'sampler/read.c', 'sampler/sampler.c',
  'symbol/elf/binary.c', 'symbol/elf/binary_symbols.c', 'symbol/dwarf/debug.c', 'symbol/dwarf/debug_lines.c',
  'symbol/dwarf/debug_values.c', 'symbol/demangle.c', 'symbol/demangle_rust.c', 'symbol/jit/map.c',
  'symbol/kernel.c', 'symbol/dwarf/lines.c', 'symbol/location.c', 'symbol/module.c', 'symbol/elf/search.c',
  'symbol/elf/section.c', 'symbol/space.c', 'symbol/unwind/stack.c', 'symbol/symbolizer.c', 'symbol/table.c',
  'symbol/unwind/unwind.c',
  'sys/command.c', 'sys/cpuid.c', 'sys/cpuset.c', 'sys/diagnose.c', 'sys/diagnose_limits.c',
  'sys/directory.c', 'sys/kernel.c', 'sys/pmu.c', 'sys/pmu_terms.c', 'sys/procfs.c',
  'sys/target.c', 'sys/target_names.c', 'sys/target_places.c', 'sys/tracefs.c', 'sys/users.c',
  'tally/open.c', 'tally/programs.c', 'tally/read.c', 'tally/sites.c',
  'tracedat/application.c', 'tracedat/clock.c', 'tracedat/copy.c', 'tracedat/file.c',
  'tracedat/input.c', 'tracedat/model.c', 'tracedat/pager.c', 'tracedat/pool.c',
  'tracedat/recover.c', 'tracedat/schema.c', 'tracedat/sink.c', 'tracedat/stream.c',
  'tracedat/deliver.c', 'tracedat/v6_read.c', 'tracedat/v6_write.c', 'tracedat/v7_read.c',
  'tracedat/v7_write.c', 'tracedat/writer.c',
  'tracer/buffer.c', 'tracer/events.c', 'tracer/file.c', 'tracer/follow.c', 'tracer/headers.c',
  'tracer/instance.c', 'tracer/live.c', 'tracer/marks.c', 'tracer/record.c', 'tracer/snapshot.c',
  'tracer/stream.c', 'tracer/tracer.c',
)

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
