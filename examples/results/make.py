"""Writes this folder's results: invented models that answer invented questions."""

from pathlib import Path

import numpy as np

SKILLS = {"large": 1.9, "large-int8": 1.9, "medium": 1.3, "small": 0.2}
QUESTIONS = 600

rng = np.random.default_rng(3)
difficulty = rng.normal(0, 2, QUESTIONS)
luck = {name: rng.logistic(0, 0.5, QUESTIONS) for name in SKILLS}
# A quantized model answers much as its original does.
luck["large-int8"] = luck["large"] + rng.normal(0, 0.15, QUESTIONS)

for name, skill in SKILLS.items():
    correct = skill + luck[name] > difficulty
    # Each run finishes its questions in another order.
    rows = [f"q{i:03},{correct[i]:d}\n" for i in rng.permutation(QUESTIONS)]
    path = Path(__file__).with_name(f"{name}.csv")
    path.write_text("id,score\n" + "".join(rows), encoding="utf-8", newline="\n")
