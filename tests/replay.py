"""Rebuilds the samples of `simulate` from NumPy's own PCG64."""

import numpy as np

from fastgen._util.streams import draw_seed, stream_key


def numpy_stream(key):
    state, increment = (int.from_bytes(half, "little") for half in (key[:16], key[16:]))
    source = np.random.PCG64()
    source.state = {**source.state, "state": {"state": state, "inc": increment | 1}}
    return source


def draw_points(source, d, n):
    rows = source.random_raw((n, (2 * d + 63) // 64))
    return [int.from_bytes(row.tobytes(), "little") % 4**d for row in rows]


def first_trials(d, n, trials, rng):
    """The points of the trials on the first stream."""
    source = numpy_stream(stream_key(draw_seed(rng), "trials"))
    if n > 64:
        return [draw_points(source, d, n) for _ in range(trials)]
    tails = numpy_stream(source.random_raw(4).tobytes())
    heads = source.random_raw(8 * n * -(-trials // 32)).view(np.uint16).reshape(-1, n, 32)
    samples = []
    for row in heads.transpose(0, 2, 1).reshape(-1, n)[:trials].tolist():
        shared = len({min(head, 65535 - head) for head in row}) < n
        rest = draw_points(tails, d, n) if shared else [0] * n
        samples.append(
            [
                head << 2 * d >> 16 | x % 2 ** max(2 * d - 16, 0)
                for head, x in zip(row, rest, strict=True)
            ]
        )
    return samples
