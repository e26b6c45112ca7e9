# bench_NAME.c is the program tests/bench/bench_NAME. benchmark.py runs those that it knows beside their peers.
foreach source : run_command(list_sources, meson.current_source_dir() / 'bench_*.c', check: true).stdout().split()
  executable(import('fs').stem(source), source, dependencies: support)
endforeach
