"""Features and labels as users hold them.

Features keep their kind (array, sparse matrix, pandas or polars frame, Arrow table), since a
pipeline may select columns by name or type. Labels become NumPy arrays.
"""

import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastgen._util.arguments import shown, unmasked

Rows: TypeAlias = NDArray[np.intp]
Labels: TypeAlias = NDArray[Any]
Data: TypeAlias = tuple[Any, Labels]


def _library(value: object) -> str:
    """The library that `value` comes from, found without importing any."""
    if type(value) is not np.ndarray:
        for base in type(value).__mro__:
            name = base.__module__.partition(".")[0]
            if name in ("pandas", "polars", "pyarrow", "scipy"):
                return name
    return "numpy"


def _array(name: str, value: Any) -> NDArray[Any]:
    if not isinstance(value, list | tuple):
        return unmasked(name, value)
    try:
        array = np.asarray(value)
    except ValueError:  # Rows of unequal length, such as lists of tokens.
        return np.fromiter(value, object, len(value))
    # NumPy would spell out the numbers of a list that also holds text.
    return np.array(value, object) if array.dtype.kind in "US" else array


def as_features(name: str, value: Any) -> Any:
    """A copy of `value` from which rows can be taken."""
    library = _library(value)
    if library == "scipy":
        features = value.tocsr(copy=True)
    elif library == "numpy":
        features = _array(name, value).copy()
    else:
        features = lend(value)
    if not getattr(features, "shape", ()):
        raise TypeError(
            f"{name} must be an array, list, sparse matrix or data frame with a row for each "
            f"example, got {type(value).__name__}"
        )
    return features


def lend(features: Any) -> Any:
    """`features` in a form through which the borrower cannot change them."""
    library = _library(features)
    if library == "numpy":
        view = features.view()
        view.setflags(False)
        return view
    if library == "polars":
        return features.clone()
    # scikit-learn writes through a shallow pandas copy when told `copy=False`.
    return features if library == "pyarrow" else features.copy()


def take(features: Any, rows: Rows) -> Any:
    """A copy of these rows, by position."""
    library = _library(features)
    if library in ("numpy", "pandas"):
        return features.take(rows, 0)
    return features.take(rows) if library == "pyarrow" else features[rows]


def stack(top: Any, bottom: Any) -> Any:
    """The rows of `top`, then those of `bottom`."""
    library = _library(top)
    if library == "pandas":
        import pandas

        stacked = pandas.concat([top, bottom], ignore_index=True)
        if top.ndim == 1:
            return stacked
        # Joining columns whose categories differ makes them plain ones.
        return stacked.astype(dict.fromkeys(top.select_dtypes("category"), "category"))
    if library == "polars":
        import polars

        return polars.concat([top, bottom])
    if library == "pyarrow":
        return type(top).from_batches(top.to_batches() + bottom.to_batches())
    if library == "scipy":
        from scipy.sparse import vstack

        return vstack([top, bottom], format="csr")
    return np.concatenate([top, bottom])


def _is_missing(value: Any) -> bool:
    # pandas.NA answers a comparison with itself.
    same = value == value
    return value is None or same is False or same is np.False_ or type(same).__name__ == "NAType"


def as_labels(name: str, value: Any) -> Labels:
    """`value` as an array with nothing missing. A single column becomes a vector."""
    labels = value if type(value) is np.ndarray else _array(name, value)
    if labels.ndim == 0:
        raise TypeError(f"{name} must be dense and have a value for each row, got {shown(value)}")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.dtype.kind in "OT":
        items = labels.ravel().tolist()
        kinds = set(map(type, items))
        if all(issubclass(kind, str) for kind in kinds):
            return np.array(items, str).reshape(labels.shape)
        _refuse_missing(name, np.reshape([_is_missing(item) for item in items], labels.shape))
        if all(issubclass(kind, numbers.Real | np.bool_) for kind in kinds):
            return np.array(items).reshape(labels.shape)
    elif labels.dtype.kind in "fcmM":
        _refuse_missing(name, np.isnan(labels))
    return labels


def _refuse_missing(name: str, missing: NDArray[np.bool_]) -> None:
    if np.count_nonzero(missing):
        raise ValueError(f"NaN or a missing value in {name}, at row {np.nonzero(missing)[0][0]}")


def index_of(value: Any) -> Any:
    """The index of a pandas object, else None."""
    return getattr(value, "index", None) if _library(value) == "pandas" else None


def require_aligned(name: str, index: Any, other_name: str, other: Any) -> None:
    """Refuse two pandas indexes that differ: pairing by position or by index would be a guess."""
    if index is not None and other is not None and not index.equals(other):
        raise ValueError(
            f"the pandas index of {name} differs from that of {other_name}; use `.loc[X.index]` "
            "to pair rows by index, or `.to_numpy()` to pair them by position"
        )


def as_data(source: str, pair: Any, n: int | None = None) -> Data:
    """A checked copy of the (X, y) that `source` gave, which must have `n` rows if that is set."""
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"{source} must return a pair (X, y), got {shown(pair)}")
    X, y = as_features(f"{source}'s X", pair[0]), as_labels(f"{source}'s y", pair[1]).copy()
    if X.shape[0] != len(y):
        raise ValueError(f"{source}'s X has {X.shape[0]} rows and its y has {len(y)}")
    if n is not None and len(y) != n:
        raise ValueError(f"{source} must return {n} rows, got {len(y)}")
    if not len(y):
        raise ValueError(f"{source}'s X and y have no rows")
    require_aligned(f"{source}'s y", index_of(pair[1]), "its X", index_of(X))
    return X, y
