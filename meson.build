project('slipcast', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c17', 'warning_level=2', 'optimization=3', 'debug=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-DSLIPCAST_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math',
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wformat=2', '-Wno-psabi',
  '-Wno-missing-field-initializers',
  language: 'c',
)
# Debian's inih can be told to take lines longer than 200 characters.
if cc.has_header_symbol('ini.h', 'ini_max_line', dependencies: dependency('inih'))
  add_project_arguments('-DHAVE_INI_MAX_LINE', language: 'c')
endif

programs = get_option('programs')
list_sources = [find_program('sh'), '-c', 'for f in $0; do [ -e "$f" ] && echo "$f"; done; true']

subdir('proto')
subdir('common')
subdir('cli')
subdir('sender')
subdir('receiver')
subdir('deploy')
subdir(programs.length() < 3 ? 'tests/portable' : 'tests')
