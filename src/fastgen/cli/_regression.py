"""`fastgen regression`."""

import argparse
import json
from typing import TYPE_CHECKING

from fastgen.cli._arguments import Commands, Output, add_command, whole_number

if TYPE_CHECKING:
    from fastgen.regression import Model, Report, Simulation


def _model(options: argparse.Namespace) -> "Model":
    from fastgen.regression import Model

    if options.variances is None and options.beta is None and options.multiplicities is None:
        return Model.benign(options.n, options.p, options.noise)
    if options.variances is None or options.beta is None:
        raise ValueError("a model of your own needs both --variances and --beta")
    if options.p is not None:
        raise ValueError("--p is for the default model; give --multiplicities with --variances")
    return Model(options.variances, options.beta, options.noise, options.multiplicities)


def _result(options: argparse.Namespace) -> "Report | Simulation":
    from fastgen._util.arguments import small_failure_probability
    from fastgen.regression import analyze, simulate

    model, delta = _model(options), small_failure_probability(options.delta)
    if options.trials is not None:
        return simulate(
            model, options.n, options.trials, options.seed, delta=delta, workers=options.workers
        )
    try:
        S = model.draw(options.n, options.seed, compact=True)
        return analyze(S, radius=options.radius, delta=delta)
    except MemoryError as error:
        raise MemoryError(f"{error}. Lower --n, or add --trials 1000 to simulate") from None


def _regression(options: argparse.Namespace) -> Output:
    result = _result(options)
    if options.json:
        return json.dumps(result.to_dict(), indent=2, allow_nan=False), 0
    return repr(result), 0


def add_commands(commands: Commands) -> None:
    summary = "fit minimum-norm regression to a Gaussian sample, and test uniform convergence on it"
    parser = add_command(commands, "regression", summary, _regression)
    add = parser.add_argument
    add("--n", type=whole_number, default=400, help="the number of examples (default: 400)")
    add("--seed", type=whole_number, help="draw the same sample every time")
    add("--delta", type=float, default=0.05, help="the chance that a bound fails (default: 0.05)")
    add("--workers", type=whole_number, help="threads for --trials (default: all cores)")
    add("--json", action="store_true", help="print JSON")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--radius", type=float, help="the radius of the ball (default: the norm of the fit)")
    add("--trials", type=whole_number, help="print means over this many samples instead")

    default = (
        "By default 5 features of variance 1 carry weights of norm 1, and n^2 more have no weight "
        "and a total variance of sqrt(n)."
    )
    add = parser.add_argument_group("the model", default).add_argument
    add("--p", type=whole_number, help="the number of features of the default model, such as 1e12")
    add("--noise", type=float, default=1.0, help="the noise's standard deviation (default: 1)")
    for name, kind, meaning in [
        ("--variances", float, "the variance of each feature, or block of features"),
        ("--beta", float, "the true weight for each variance; for a block, its norm"),
        ("--multiplicities", whole_number, "how many features share each variance (default: 1)"),
    ]:
        add(name, type=kind, nargs="+", metavar="X", help=meaning)
