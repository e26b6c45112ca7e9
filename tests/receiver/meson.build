receiver_rig = static_library('receiver-rig', 'rig.c', dependencies: [support, receiver_daemon])
foreach source : run_command(list_sources, meson.current_source_dir() / 'test_*.c', check: true).stdout().split()
  title = 'receiver-' + import('fs').stem(source).substring(5)
  test(title, executable(title, source, link_with: receiver_rig, dependencies: [support, receiver_daemon]),
    env: test_env, suite: 'receiver', timeout: 300)
endforeach
