# tests/sender/test_NAME.c is the test sender-NAME. The simulation drives the receiver's core too.
foreach source : run_command(list_sources, meson.current_source_dir() / 'test_*.c', check: true).stdout().split()
  name = import('fs').stem(source).substring(5)
  sources = [source, 'queue_decoding.c']
  needs = [support, sender_core]
  if name == 'simulation'
    sources += 'world.c'
    needs += receiver_core
  endif
  test('sender-' + name, executable('sender-' + name, sources, dependencies: needs),
    env: test_env, suite: 'sender', timeout: 300)
endforeach
