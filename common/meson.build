# One static library a folder. Each names the layers that it may include, all of them above it here.
libm = cc.find_library('m')
threads = dependency('threads')
libuv = dependency('libuv')
openssl = dependency('openssl')
sqlite = dependency('sqlite3')
jansson = dependency('jansson')

layers = [
  ['base', [], [libm, threads, dependency('inih')]],
  ['table', ['base'], [proto, jansson, cc.find_library('csv')]],
  ['nn', ['base'], [proto]],
  ['info', ['nn'], []],
  ['codec', ['base'], [proto]],
  ['model', ['table', 'nn', 'codec'], [openssl]],
  ['stream', ['model'], []],
  ['link', ['base'], [proto, libuv, openssl]],
  ['store', ['base'], [sqlite]],
  ['chart', ['base'], []],
]
if 'tools' in programs
  layers += [
    ['design', ['stream'], []],
    ['train', ['design', 'info'], [dependency('openblas')]],
    ['report', ['train', 'chart'], []],
  ]
endif

layer = {}
foreach entry : layers
  name = entry[0]
  needs = entry[2]
  foreach lower : entry[1]
    needs += layer[lower]
  endforeach
  sources = run_command(list_sources, meson.current_source_dir() / name / '*.c', check: true).stdout().split()
  layer += {name: declare_dependency(
    link_with: sources.length() > 0 ? static_library(name, sources, dependencies: needs) : [],
    include_directories: '.',
    dependencies: needs,
  )}
endforeach
