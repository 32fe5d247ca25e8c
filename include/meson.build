public_include = include_directories('.')
public_headers = files(run_command(sources_in, 'pmutrace/*.h', check: true).stdout().split())
install_headers(public_headers, subdir: 'pmutrace')
