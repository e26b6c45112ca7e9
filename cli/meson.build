if 'tools' not in programs
  subdir_done()
endif

cli_sources = run_command(list_sources, meson.current_source_dir() / '*.c', check: true).stdout().split()
if cli_sources.length() > 0
  slipcast = executable('slipcast', cli_sources, dependencies: [layer['report'], layer['link']], install: true)
endif
