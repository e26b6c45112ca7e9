if 'sender' not in programs
  subdir_done()
endif

sender_needs = [layer['stream'], layer['link'], layer['store']]
sender_core = declare_dependency(
  link_with: static_library('sender',
    'call.c', 'coder.c', 'coverage.c', 'daemon.c', 'errand.c', 'follower.c', 'inlet.c', 'lines.c', 'meter.c',
    'outbox.c', 'producer.c', 'resolver.c', 'series.c', 'settings.c', 'status.c', 'totals.c', 'uplink.c',
    include_directories: '..', dependencies: sender_needs),
  include_directories: '..',
  dependencies: sender_needs,
)
slipcast_sender = executable('slipcast-sender', 'main.c', dependencies: sender_core, install: true)
