"""The paper's hypercube through the general interface, beside its closed form."""

import numpy as np

from fastgen import decompose, hypercube, surrogates


def whole_cube(d):
    """Every point as a population, for `exact`. Row i holds the bits of i, lowest first."""
    points = hypercube.Sample.from_words(np.arange(4**d), d)
    return surrogates.Population(points, points.labels())


def same_suffix(d, k):
    """On that population, redrawing the first k coordinates is redrawing within a cell."""
    return surrogates.KeepCells(np.arange(4**d) >> k, name=f"k = {k}")


def run(d, n, ks, trials=500):
    forget = [surrogates.RedrawPrefix(k) for k in ks]
    return decompose(hypercube.Interpolator, surrogates.Hypercube(d), forget, n, trials, rng=0)


if __name__ == "__main__":
    d, n, ks = 4, 40, [1, 2, 4, 8]
    print("k   L_S(Q)  exactly   L_D(Q)  exactly")
    for k, result in zip(ks, run(d, n, ks), strict=True):
        truth = hypercube.expected_risks(d, n, k)
        print(
            f"{k}   {result.surrogate_train_risk.value:.4f}  {truth.train:.4f}"
            f"    {result.surrogate_risk.value:.4f}  {truth.population:.4f}"
        )

    # Theorem 5.4: trained on the antipodes, the learner errs on nearly all of S.
    cube = surrogates.Hypercube(16)
    print(surrogates.deviation(hypercube.Interpolator, cube, cube.antipodes, n=100, rng=0))

    # A cube small enough to visit every sample, where Theorems 3.2 and 3.3 meet the truth.
    d, n, k = 2, 3, 2
    exact = surrogates.exact(hypercube.Interpolator, whole_cube(d), same_suffix(d, k), n)
    print(exact)
    print("Theorem 3.2:", surrogates.supremum_bound(exact.supremum, 0, (0, 1)))
    print("Theorem 3.3:", surrogates.information_bound(exact.information, n, (0, 1)))
