if 'receiver' not in programs
  subdir_done()
endif

here = meson.current_source_dir()
top = include_directories('..')

# The core needs no sockets, threads or clock, so that simulations can drive it.
core_needs = [layer['stream'], layer['link'], layer['store']]
core_sources = files(
  'archive.c', 'batch.c', 'catalogue.c', 'delivery.c', 'file_stamp.c', 'fleet.c', 'forecast.c', 'ingest.c',
  'playback.c', 'segment.c', 'station.c', 'tally.c',
)
receiver_core = declare_dependency(
  link_with: static_library('receiver-core', core_sources, include_directories: top, dependencies: core_needs),
  include_directories: top,
  dependencies: core_needs,
)
