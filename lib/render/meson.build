lib_sources += files(
  'describe.c', 'evaluate.c', 'expression.c', 'fill.c', 'frames.c', 'json.c', 'lines.c',
  'printer.c', 'renderer.c', 'template.c', 'token.c', 'traceevent.c',
)
