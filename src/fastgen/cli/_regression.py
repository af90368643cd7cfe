"""The commands of `fastgen.regression`."""

from fastgen.cli._arguments import Commands


def add_commands(commands: Commands) -> None:
    pass
