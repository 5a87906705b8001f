doctor_main = static_library('doctor', 'main.cpp', dependencies: [model_dep, cli11_dep, fmt_dep])
probes = files('cost_probes.cu', 'probes.cu')

executable('doctor-sim', sim_rewrite.process(probes), cpp_args: sim_args, link_whole: doctor_main,
           dependencies: harness_sim_dep)
if have_cuda
  executable('doctor-real', probes, link_whole: doctor_main, dependencies: [harness_real_dep, cublas_dep],
             link_language: 'cpp', build_rpath: cuda_rpath)
endif
