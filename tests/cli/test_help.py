"""Each command's help: its examples are real command lines, and it lists every option once."""

import re
import shlex

import click
import pytest

from crowdweave.cli.main import main


def commands_in(group, path=()):
    for name in group.list_commands(None):
        own = group.get_command(None, name)
        yield from commands_in(own, (*path, name)) if isinstance(own, click.Group) else [((*path, name), own)]


COMMANDS = dict(commands_in(main))


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_the_examples_parse_and_every_option_is_shown(cli, path):
    command, text = COMMANDS[path], cli(*path, "--help").stdout
    assert command.examples
    for example in command.examples:
        command.make_context(path[-1], shlex.split(example.partition(" > ")[0]))
        assert f"{' '.join(path)} {example}\n" in text
    options = text.partition("\nOptions:")[2]
    flags = [own.opts[-1] for own in command.params if isinstance(own, click.Option) and not own.hidden]
    assert sorted(re.findall(r"^  (?:-\w, )?(--[\w-]+)", options, re.MULTILINE)) == sorted([*flags, "--help"])
