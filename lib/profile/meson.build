lib_sources += files(
  'annotations.c', 'application.c', 'choice.c', 'problems.c', 'reset.c', 'unsampled.c', 'view.c',
  'import.c', 'import_clock.c', 'import_fields.c', 'import_samples.c', 'import_switches.c',
  'import_tasks.c', 'import_trace.c', 'import_trace_events.c', 'import_trace_marks.c',
  'import_trace_sched.c', 'import_trace_spans.c', 'import_trace_stacks.c', 'profile.c',
  'summary.c', 'threads.c', 'tracks.c',
)
