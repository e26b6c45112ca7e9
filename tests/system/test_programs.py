"""What all three programs have in common: help, version, exit statuses, manual pages and completion."""

import re
import subprocess
import unittest

import harness

COMMANDS = re.findall(r"command_(\w+)\(", (harness.SOURCE / "cli/commands.h").read_text())
PROGRAMS = [[harness.SLIPCAST, command] for command in COMMANDS] + [[harness.SENDER], [harness.RECEIVER]]


def complete(*words):
    script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _slipcast; echo "${COMPREPLY[*]}"'
    return harness.run("bash", "-c", script, "bash", harness.SOURCE / "deploy/completion.bash", *words).stdout.split()


class Programs(unittest.TestCase):
    def test_each_explains_itself(self):
        for program in [[harness.SLIPCAST], *PROGRAMS]:
            with self.subTest(program=program):
                self.assertRegex(harness.run(*program, "--help").stdout, r"(?s)^Usage: slipcast.*\nExample:\n  \S")
                self.assertRegex(harness.run(*program, "--version").stdout, r"^slipcast\S* \d+\.\d+\.\d+\n$")
                self.assertIn("\n.SH OPTIONS\n", harness.run(*program, "--help=man").stdout)
                wrong = harness.run(*program, "--hlep", status=2)
                self.assertEqual(wrong.stdout, "")
                self.assertIn("did you mean --help?", wrong.stderr)

    def test_a_wrong_or_missing_command_is_wrong_usage(self):
        self.assertIn("did you mean 'train'?", harness.run(harness.SLIPCAST, "trian", status=2).stderr)
        self.assertIn("--help", harness.run(harness.SLIPCAST, status=2).stderr)
        self.assertEqual(harness.slipcast("help", "eval"), harness.slipcast("eval", "--help"))

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([harness.SLIPCAST, "keygen"], stdout=full, stderr=subprocess.PIPE, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"cannot write to standard output", done.stderr)

    def test_bash_completes_commands_options_and_choices(self):
        self.assertEqual(sorted(complete(harness.SLIPCAST, "")), sorted(COMMANDS))
        self.assertEqual(complete(harness.SLIPCAST, "train", "--hori"), ["--horizon"])
        self.assertEqual(complete(harness.SLIPCAST, "train", "--penalty", ""), ["kernel", "variational"])
        self.assertEqual(complete(harness.SENDER, "--stati"), ["--station"])
        self.assertEqual(complete(harness.SENDER, "--model", ""), [])

    def test_the_packaged_configs_name_only_real_options(self):
        for program, name in [(harness.SENDER, "sender"), (harness.RECEIVER, "receiver")]:
            known = re.findall(r"^--(\S+)", harness.run(program, "--help=words").stdout, re.M)
            named = re.findall(r"^#?([a-z-]+) = ", (harness.SOURCE / f"deploy/config/{name}.conf").read_text(), re.M)
            self.assertTrue(named)
            self.assertLessEqual(set(named), set(known))


if __name__ == "__main__":
    unittest.main()
