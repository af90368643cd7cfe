"""Intervals for the risks of many models that hold together.

`_columns` reads a table of losses into two sums for each model, `_ends` turns those into intervals,
`_methods` holds `certify` itself, and `_certificate` presents its result.
"""

from fastgen._evaluation._certificate import Certificate
from fastgen._evaluation._certify import certify
from fastgen._evaluation._results import Results

__all__ = ["Certificate", "Results", "certify"]
