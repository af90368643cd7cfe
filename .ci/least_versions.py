"""Prints every requirement in pyproject.toml, pinned to the least version that it allows."""

import tomllib
from pathlib import Path

settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
project = settings["project"]
groups = [settings["build-system"]["requires"], project["dependencies"]]
for group in [*groups, *project["optional-dependencies"].values()]:
    for requirement in group:
        print(requirement.replace(">=", "==", 1))
