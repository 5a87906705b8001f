trace_lib = static_library('trace', 'trace.cpp', include_directories: common_include,
                           dependencies: [fmt_dep, json_dep], pic: true)
trace_dep = declare_dependency(link_with: trace_lib, include_directories: common_include)
