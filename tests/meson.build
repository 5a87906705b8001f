subdir('trace')
subdir('model')
subdir('diagnose')
subdir('sim')
subdir('harness')
if have_cuda
  subdir('gpu')
endif
