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

embed = generator(find_program('embed.sh'), output: '@PLAINNAME@.c', arguments: '@INPUT@', capture: true)
assets = files('http/openapi.json')
foreach kind : ['js', 'css']
  assets += files(run_command(list_sources, here / 'dashboard/*.' + kind, check: true).stdout().split())
endforeach

daemon_needs = [receiver_core, layer['chart'], dependency('libmicrohttpd'), dependency('libmosquitto')]
daemon_sources = files(
  'committer.c', 'daemon.c', 'forecast_json.c', 'history_csv.c', 'json_text.c', 'keyring.c', 'listener.c',
  'lobby.c', 'publisher.c', 'settings.c', 'sockets.c', 'upkeep.c',
)
foreach folder : ['http', 'dashboard']
  daemon_sources += files(run_command(list_sources, here / folder / '*.c', check: true).stdout().split())
endforeach
receiver_daemon = declare_dependency(
  link_with: static_library('receiver', daemon_sources, embed.process(assets), dependencies: daemon_needs),
  dependencies: daemon_needs,
)

slipcast_receiver = executable('slipcast-receiver', 'main.c', dependencies: receiver_daemon, install: true)
