"""The flags that say how to read result files: one for each argument of `read_results`."""

import argparse


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected COL=VALUE, such as task=gsm8k, got {text!r}")
    return column.strip(), value.strip()


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "what to read", "Usual names are found without these, and each may be given several times."
    ).add_argument
    for flag, meaning in [
        ("--example", "the column of ids"),
        ("--model", "the column of models' names"),
        ("--score", "the column of scores; in logs, the metric, filter or scorer"),
        ("--group", "the column that labels dependent examples, such as questions on one passage"),
        ("--stratum", "the column that labels fixed subjects (default: the task)"),
        ("--repeat", "a column that only tells the tries at an example apart"),
    ]:
        add(flag, action="append", default=[], metavar="COL", help=meaning)
    meaning = "keep only these rows; logs have task and model"
    add("--where", action="append", default=[], type=_condition, metavar="COL=VALUE", help=meaning)

    add = parser.add_argument_group(
        "how to read it", "An error names the one you need."
    ).add_argument
    for flag, choices, meaning in [
        ("--runs", ["separate", "latest", "average", "tasks"], "if a model has several runs"),
        ("--similar-names", ["merge", "keep"], "if names differ only in case or spacing"),
        ("--totals", ["drop", "keep"], "if a row or column is named Total, Mean or the like"),
    ]:
        add(flag, choices=choices, help=meaning)
    for flag, meaning in [
        ("--models-in-rows", "each row is a model, and each column an example"),
        ("--by-position", "pair rows by their order, in files with no ids"),
        ("--no-strata", "tasks are not strata"),
        ("--trust-ids", "match by id even where logs show different questions"),
        ("--decimal-comma", "a half is written 0,5"),
    ]:
        add(flag, action="store_true", help=meaning)
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--separator", metavar="CHAR", help="between cells (default: comma, semicolon, tab or bar)")
    add("--header-row", type=int, metavar="N", help="counted from 1 (default: below any title)")
