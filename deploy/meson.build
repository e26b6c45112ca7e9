# What is installed beside the programs. Manual pages are printed by the programs, from their option tables.
installed = {}
manuals = {}
if 'tools' in programs
  installed += {'slipcast': slipcast}
  commands = run_command('sed', '-n', 's/.*bool command_\\([a-z]*\\)(.*/\\1/p', files('../cli/commands.h'), check: true)
  foreach command : commands.stdout().split()
    manuals += {'slipcast-' + command: [slipcast, command]}
  endforeach

  # `slipcast demo` looks for it here, in the build folder, and under share/ once installed.
  import('fs').copyfile('../examples/jfk-2013.csv', 'jfk-2013.csv')
  install_data('../examples/jfk-2013.csv', '../examples/README.md', install_dir: 'share/slipcast')
endif
if 'sender' in programs
  installed += {'slipcast-sender': slipcast_sender}
endif
if 'receiver' in programs
  installed += {'slipcast-receiver': slipcast_receiver}
endif

foreach name, program : installed
  manuals += {name: [program]}
  install_data('completion.bash', rename: name, install_dir: get_option('datadir') / 'bash-completion/completions')
endforeach

if meson.can_run_host_binaries()
  foreach name, command : manuals
    custom_target(output: name + '.1', command: [command, '--help=man'], capture: true,
      install: true, install_dir: get_option('mandir') / 'man1')
  endforeach
endif
