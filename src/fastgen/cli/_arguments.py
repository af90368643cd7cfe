"""What the commands share: how one is declared, and the types of their arguments."""

import argparse
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

# A command returns the text to print and the exit code.
Output: TypeAlias = tuple[str, int]


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[[argparse.Namespace], Output]
) -> argparse.ArgumentParser:
    """Declare `fastgen NAME`, and return the parser to add its arguments to."""
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def whole_number(text: str) -> int:
    """1000000, 1_000_000 or 1e6, with no rounding on the way."""
    try:
        number = Decimal(text)
        if number == number.to_integral_value() and number.is_finite() and number.adjusted() < 100:
            return int(number)
    except InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(f"expected a whole number such as 1000 or 1e6, got {text!r}")
