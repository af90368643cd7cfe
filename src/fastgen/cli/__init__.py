"""The `fastgen` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

import fastgen


def _whole_number(text: str) -> int:
    """1000000, 1_000_000 or 1e6, with no rounding on the way."""
    try:
        number = Decimal(text)
        if number == number.to_integral_value() and number.is_finite() and number.adjusted() < 100:
            return int(number)
    except InvalidOperation:
        pass
    raise argparse.ArgumentTypeError(f"expected a whole number such as 1000 or 1e6, got {text!r}")


def _analyze(options: argparse.Namespace) -> str:
    from fastgen.hypercube import Sample, analyze
    from fastgen.hypercube._words import check_d, check_k

    check_k(options.k, check_d(options.d))  # Before a large sample is drawn.
    S = Sample.draw(options.d, options.n, options.seed, workers=options.workers)
    report = analyze(S, options.k, workers=options.workers)
    return json.dumps(report.to_dict(), indent=2, allow_nan=False) if options.json else repr(report)


def _figures(options: argparse.Namespace) -> str:
    from fastgen.plot import write_figures

    return "\n".join(map(str, write_figures(options.directory)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastgen", description="Generalization bounds, and the exact quantities they bound."
    )
    parser.add_argument("--version", action="version", version=f"fastgen {fastgen.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    summary = "draw a uniform hypercube sample, and print its exact values beside the bounds"
    analyze = commands.add_parser("analyze", help=summary, description=summary)
    analyze.set_defaults(run=_analyze)
    for name, meaning in [
        ("--d", "points have 2d coordinates"),
        ("--n", "the number of points, such as 1e6"),
        ("--k", "how many coordinates the surrogate redraws, 0 to 2d"),
    ]:
        analyze.add_argument(name, type=_whole_number, required=True, help=meaning)
    analyze.add_argument("--seed", type=_whole_number, help="draw the same sample every time")
    analyze.add_argument("--workers", type=_whole_number, help="threads (default: all cores)")
    analyze.add_argument("--json", action="store_true", help="print JSON")

    summary = "write the four hypercube figures as PNG files"
    figures = commands.add_parser("figures", help=summary, description=summary)
    figures.set_defaults(run=_figures)
    figures.add_argument("directory", metavar="DIR", help="made if it does not exist")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        print(options.run(options))
    except (ValueError, MemoryError, ImportError, OSError) as error:
        print(f"fastgen: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
