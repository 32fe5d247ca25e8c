public_include = include_directories('.')
public_headers = files(
  'pmutrace/analysis.h', 'pmutrace/capture.h', 'pmutrace/catalog.h', 'pmutrace/context.h',
  'pmutrace/counters.h', 'pmutrace/error.h', 'pmutrace/events.h', 'pmutrace/field.h',
  'pmutrace/filter.h', 'pmutrace/io.h', 'pmutrace/job.h', 'pmutrace/listing.h', 'pmutrace/marks.h',
  'pmutrace/metrics.h', 'pmutrace/perfdata.h', 'pmutrace/pmutrace.h', 'pmutrace/profile.h',
  'pmutrace/reader.h', 'pmutrace/record.h', 'pmutrace/regions.h', 'pmutrace/render.h', 'pmutrace/sampler.h',
  'pmutrace/source.h', 'pmutrace/stat.h', 'pmutrace/symbolizer.h', 'pmutrace/table.h', 'pmutrace/tally.h',
  'pmutrace/target.h', 'pmutrace/timeline.h', 'pmutrace/tracer.h', 'pmutrace/version.h',
  'pmutrace/probes.h', 'pmutrace/writer.h',
)
# The C++ header lies with the other bindings. A link to it serves those who install nothing.
install_headers(public_headers, '../examples/cpp/pmutrace.hpp', subdir: 'pmutrace')
