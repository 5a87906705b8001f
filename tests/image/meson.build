test('image', executable('image_test', 'clip_test.cpp', 'pgm_test.cpp', dependencies: [image_dep, harness_sim_dep, gtest_dep]))
