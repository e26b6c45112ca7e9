# tests/fuzz/fuzz_NAME.c defines LLVMFuzzerTestOneInput, and is built as fuzz-NAME.
#
#   CC=clang meson setup build-fuzz -Db_sanitize=address,undefined -Db_lundef=false -Dc_args=-fsanitize=fuzzer-no-link
#
# makes each a libFuzzer program. In any other build it replays the files that it is given. Either way its test runs
# it on the files in tests/fuzz/NAME/, if there are any.
with_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')
foreach source : run_command(list_sources, meson.current_source_dir() / 'fuzz_*.c', check: true).stdout().split()
  name = import('fs').stem(source).substring(5)
  fuzzer = executable('fuzz-' + name, source, with_libfuzzer ? [] : 'replay.c', dependencies: support,
    link_args: with_libfuzzer ? '-fsanitize=fuzzer' : [])
  seeds = run_command(list_sources, meson.current_source_dir() / name / '*', check: true).stdout().split()
  if seeds.length() > 0
    test('fuzz-' + name, fuzzer, args: seeds, env: test_env, suite: 'fuzz')
  endif
endforeach
