test('diagnose', executable('diagnose_test', 'causes_test.cpp', 'restraint_test.cpp',
                            dependencies: [diagnose_dep, gtest_dep], override_options: ['optimization=0']))
