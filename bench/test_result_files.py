"""`read_results` against PyArrow's bare read of the needed columns, which matches no ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from harness import THREADS, sized

import fastgen

ROWS = sized(10**7, 10**5)
MODELS = 10
# The slower cases have fewer rows, which keeps the file within a minute.
CASES = {
    "long CSV": ROWS,
    "long CSV, shuffled": ROWS // 4,
    "wide CSV": ROWS // 4,
    "long Parquet": ROWS,
    "long JSON Lines": ROWS // 10,
}


def make_table(case):
    rng, rows = np.random.default_rng(0), CASES[case]
    if case.startswith("wide"):
        return pa.table({"id": np.arange(rows)} | {m: rng.integers(0, 2, rows) for m in "abcd"})
    order = rng.permutation(rows) if "shuffled" in case else np.arange(rows)
    models, examples = np.divmod(order, rows // MODELS)
    ids = pc.binary_join_element_wise("q", pa.array(np.arange(rows // MODELS)).cast("string"), "")
    names = pa.array([f"model-{j}" for j in range(MODELS)])
    scores = rng.integers(0, 2, rows)
    return pa.table({"id": ids.take(examples), "model": names.take(models), "score": scores})


@pytest.fixture(scope="module", params=CASES)
def saved(request, tmp_path_factory):
    """The case, its file, and the bare read of it."""
    pa.set_cpu_count(THREADS)
    case, threads = request.param, THREADS > 1
    table, path = make_table(case), tmp_path_factory.mktemp("results") / "scores"
    schema = table.schema
    if "CSV" in case:
        pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
        reading = pyarrow.csv.ReadOptions(use_threads=threads)
        types = pyarrow.csv.ConvertOptions(column_types=schema)
        yield case, path, lambda: pyarrow.csv.read_csv(path, reading, convert_options=types)
    elif "Parquet" in case:
        pq.write_table(table, path)
        yield case, path, lambda: pq.read_table(path, use_threads=threads)
    else:
        parts = ['{"id":"', table["id"], '","model":"', table["model"], '","score":']
        lines = pc.binary_join_element_wise(*parts, table["score"].cast("string"), "}\n", "")
        path.write_bytes("".join(lines.to_pylist()).encode())
        reading = pyarrow.json.ReadOptions(use_threads=threads)
        types = pyarrow.json.ParseOptions(schema)
        yield case, path, lambda: pyarrow.json.read_json(path, reading, types)
    path.unlink()


def total(result):
    if isinstance(result, pa.Table):
        scores = set(result.column_names) - {"id", "model"}
        return sum(pc.sum(result[name]).as_py() for name in scores)
    return int(result.scores.sum())


@pytest.mark.parametrize("name", ["fastgen", "bare read"])
def test_read_results(race, saved, name):
    case, path, bare_read = saved
    call = (lambda: fastgen.read_results(path)) if name == "fastgen" else bare_read
    race("Result files", f"{case}, {CASES[case]:,} rows", name, call, target=1 / 1.5, answer=total)
