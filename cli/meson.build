# The wheel holds the sources and no compiled code. Students' programs are compiled against the course's libraries,
# so those must be built by the same compiler, and for the card at hand: the first run does that, in the user's cache.
python = import('python').find_installation(pure: true)
foreach source : run_command(python, '-I', files('sources.py'), check: true).stdout().splitlines()
  install_data(meson.project_source_root() / source,
               install_dir: python.get_install_dir() / 'overlap_lab' / fs.parent(source))
endforeach
