protoc = find_program('protoc-c', native: true)
proto_sources = []
proto_headers = []
foreach schema : run_command(list_sources, meson.current_source_dir() / '*.proto', check: true).stdout().split()
  generated = custom_target(input: schema, output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
    command: [protoc, '--proto_path', meson.current_source_dir(), '--c_out', '@OUTDIR@', schema])
  proto_sources += generated[0]
  proto_headers += generated[1]
endforeach

protobuf_c = dependency('libprotobuf-c')
proto = declare_dependency(
  link_with: static_library('proto', proto_sources, proto_headers, dependencies: protobuf_c),
  sources: proto_headers,
  include_directories: '.',
  dependencies: protobuf_c,
)
