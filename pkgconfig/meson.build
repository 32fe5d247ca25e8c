import('pkgconfig').generate(name: 'pmutrace', filebase: 'pmutrace',
  description: 'Performance counters, kernel traces and profiles for Linux programs',
  libraries: libpmutrace, requires_private: lib_packages, libraries_private: lib_system)
