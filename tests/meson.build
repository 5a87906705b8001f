subdir('trace')
subdir('model')
subdir('diagnose')
subdir('sim')
subdir('conformance')
subdir('harness')
subdir('image')
subdir('fuzz')
if have_cuda
  subdir('gpu')
endif
