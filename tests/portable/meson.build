# A sender-only build has no trainer for the other tests. It runs the one that must pass on every machine.
cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  test('stream-golden',
    executable('stream-golden', '../stream/test_golden.c', '../support/check.c', '../support/scratch.c',
      include_directories: '..', dependencies: [cmocka, layer['stream']]),
    env: {'SLIPCAST_SOURCE': meson.project_source_root()}, timeout: 300)
endif
