project(
  'overlap-lab',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.8',
  default_options: ['cpp_std=c++20', 'cuda_std=c++20', 'buildtype=release', 'optimization=2', 'warning_level=2',
                    'b_ndebug=if-release'],
)

fs = import('fs')
if get_option('wheel')
  subdir('cli')
  subdir_done()
endif

add_languages('cpp', native: false)
cpp = meson.get_compiler('cpp')
# Options are given as designated initialisers that leave most fields at their defaults.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

cli11_dep = dependency('CLI11', include_type: 'system')
fmt_dep = dependency('fmt', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')

have_cuda = add_languages('cuda', required: get_option('cuda'), native: false)
if have_cuda
  arch = get_option('gpu_arch')
  if arch == 'auto'
    # With no card to ask, nvcc's default embeds PTX, which the driver compiles for any newer card.
    query = find_program('nvidia-smi', required: false)
    arch = query.found() and run_command(query, '-L', check: false).returncode() == 0 ? 'native' : ''
  elif not arch.startswith('sm_') and not arch.startswith('all') and arch != 'native'
    arch = 'sm_' + arch
  endif
  add_project_arguments(arch == '' ? [] : ['-arch=' + arch], '-Xcompiler=-Wno-missing-field-initializers',
                        language: 'cuda')
  cuda_dep = dependency('cuda', include_type: 'system')
  cublas_dep = dependency('cuda', modules: ['cublas'], include_type: 'system')
endif

subdir('common')
subdir('lessons')

# `meson compile docs` puts the site in the build folder.
run_target('docs', command: [find_program('lab'), 'docs', '--out', meson.project_build_root() / 'site'])

gtest_dep = dependency('gtest', main: true, required: get_option('tests'), include_type: 'system')
# A student's copy has no tests.
if gtest_dep.found() and fs.is_dir('tests')
  subdir('tests')
  subdir('benchmarks')
endif
