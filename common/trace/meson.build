trace_lib = static_library(
  'trace',
  'atomic_file.cpp',
  'file.cpp',
  'perfetto.cpp',
  'symbols.cpp',
  'terminal.cpp',
  'timeline.cpp',
  'trace.cpp',
  include_directories: common_include,
  dependencies: [fmt_dep, json_dep, dependency('dl')],
  pic: true,
)
trace_dep = declare_dependency(link_with: trace_lib, include_directories: common_include)
