"""The manual is true: its commands run, its options exist and its links lead somewhere.

Every ```sh block of the README and the tutorial is run. With --update, this rewrites docs/commands.md."""

import collections
import contextlib
import os
import re
import signal
import sys
import unittest

import harness

REFERENCE = harness.SOURCE / "docs/commands.md"
GENERATED = "<!-- The rest is the programs' own help: python3 tests/system/test_docs.py --update -->\n"
PAGES = [*harness.SOURCE.glob("*.md"), *harness.SOURCE.glob("docs/*.md"), *harness.SOURCE.glob("examples/**/*.md")]

# These set up a machine, or run this very test.
NOT_RUN = r"^(\./run|sudo|git|meson|export PATH)\b(.*\\\n)*.*"


def programs():
    commands = re.findall(r"^  ([a-z]+)  ", harness.slipcast("--help"), re.M)
    tools = {f"slipcast {command}": [harness.SLIPCAST, command] for command in commands}
    return tools | {"slipcast-sender": [harness.SENDER], "slipcast-receiver": [harness.RECEIVER]}


def reference():
    """docs/commands.md as it should be, with the tables that several commands share set once, at the end."""
    text = "\n".join(harness.run(*program, "--help=markdown").stdout for program in programs().values())
    shared = ""
    for (table, title), count in collections.Counter(re.findall(r"(\| (.*) \| \|\n(?:\|.*\n)+)", text)).items():
        if count > 1 and title != "Options":
            text = text.replace(table, f"Also the options for [{title.lower()}](#{title.lower().replace(' ', '-')}).\n")
            shared += f"\n## {title}\n\n{table}"
    return REFERENCE.read_text().split(GENERATED)[0] + GENERATED + "\n" + text + shared


class Manual(harness.Case):
    def follow(self, page):
        """Runs the page's commands in one shell, in what looks like a checkout, on ports that are free."""
        script = "".join(re.findall(r"^```sh\n(.*?)^```", (harness.SOURCE / page).read_text(), re.M | re.S))
        script = re.sub(NOT_RUN, "", script, flags=re.M)
        for port in (7700, 8470):
            script = script.replace(f":{port}", f":{harness.free_port()}")
        (self.folder / "examples").symlink_to(harness.SOURCE / "examples")
        (self.folder / "build").symlink_to(harness.BUILD)
        path = [str(program.parent) for program in (harness.SLIPCAST, harness.SENDER, harness.RECEIVER)]
        shell = self.start(
            "bash", "-exo", "pipefail", "-c", script + "\nwait", cwd=self.folder, start_new_session=True,
            env={**os.environ, "PATH": ":".join([*path, os.environ["PATH"]]), "no_proxy": "127.0.0.1"},
        )
        try:
            self.assertEqual(shell.process.wait(3 * harness.PATIENCE_S), 0, shell.log())
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.process.pid, signal.SIGKILL)
        return shell.log()

    def test_the_tutorial_ends_with_a_forecast(self):
        self.assertIn("2013-12-30T23:00:00Z", self.follow("docs/tutorial.md").split("roof/forecast")[1])

    def test_the_readme_works(self):
        self.follow("README.md")

    def test_the_reference_is_the_programs_help(self):
        self.assertTrue(REFERENCE.read_text() == reference(), "run: python3 tests/system/test_docs.py --update")

    def test_every_command_shown_has_the_options_shown(self):
        text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
        for name, program in programs().items():
            known = set(re.findall(r"^--\S+", harness.run(*program, "--help=words").stdout, re.M))
            for line in re.findall(rf"{name} (?!slipcast)[^\n`|;&#]*", text):
                self.assertLessEqual(set(re.findall(r"(?<= )--[a-z-]+", line)), known, line)

    def test_every_link_leads_to_a_file(self):
        for page in PAGES:
            for target in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--update"]:
        REFERENCE.write_text(reference())
    else:
        unittest.main()
