benchmark('scheduler', executable('scheduler', 'scheduler.cpp', dependencies: [model_dep, fmt_dep], build_by_default: false))
