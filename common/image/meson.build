pgm_source = files('pgm.cpp')
image_lib = static_library('image', pgm_source, 'clip.cpp', 'pgm_files.cpp', dependencies: [harness_dep, fmt_dep])
image_dep = declare_dependency(link_with: image_lib, include_directories: common_include)
