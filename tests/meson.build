cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found() or programs.length() < 3
  subdir_done()
endif

support_sources = run_command(list_sources, meson.current_source_dir() / 'support/*.c', check: true).stdout().split()
everything = [cmocka, layer['report'], layer['link'], layer['store']]
support = declare_dependency(
  link_with: support_sources.length() > 0 ? static_library('support', support_sources, dependencies: everything) : [],
  include_directories: '.',
  dependencies: everything,
)
test_env = {'SLIPCAST_SOURCE': meson.project_source_root(), 'SLIPCAST_BUILD': meson.project_build_root()}

# tests/LAYER/test_NAME.c is the test LAYER-NAME.
foreach name : layer.keys()
  foreach source : run_command(list_sources, meson.current_source_dir() / name / 'test_*.c', check: true).stdout().split()
    title = name + '-' + import('fs').stem(source).substring(5)
    test(title, executable(title, source, dependencies: support), env: test_env, suite: name, timeout: 300)
  endforeach
endforeach

foreach folder : ['sender', 'receiver', 'system', 'fuzz', 'bench']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
