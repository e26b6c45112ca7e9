# Tests that run the built programs: test_NAME.c or test_NAME.py is the test system-NAME.
python = find_program('python3', native: true)
foreach source : run_command(list_sources, meson.current_source_dir() / 'test_*.c', check: true).stdout().split()
  title = 'system-' + import('fs').stem(source).substring(5)
  test(title, executable(title, source, dependencies: support), env: test_env, suite: 'system', timeout: 600)
endforeach
foreach source : run_command(list_sources, meson.current_source_dir() / 'test_*.py', check: true).stdout().split()
  test('system-' + import('fs').stem(source).substring(5), python, args: ['-B', source],
    env: test_env, suite: 'system', timeout: 600, priority: 1)
endforeach
