"""Print every requirement in pyproject.toml, pinned to its lower bound: see `make lower-bounds`."""

import sys
import tomllib
from typing import Any

from packaging.requirements import Requirement

from .installs import ROOT

# TorchRL needs a newer torch than our lower bound, and `make test` already runs its lowest version.
UNPINNED_EXTRAS = ("dev", "torchrl")


def pins(pyproject: dict[str, Any]) -> list[str]:
    """The requirements of the build, the package and its extras."""
    project = pyproject["project"]
    listed = pyproject["build-system"]["requires"] + project["dependencies"]
    for extra, requirements in project["optional-dependencies"].items():
        listed += requirements if extra not in UNPINNED_EXTRAS else []
    found = []
    for requirement in map(Requirement, listed):
        bounds = [part.version for part in requirement.specifier if part.operator in (">=", "==")]
        if len(bounds) != 1:
            sys.exit(f"{requirement} needs one lower bound")
        found.append(f"{requirement.name}=={bounds[0]}")
    return found


if __name__ == "__main__":
    print(*pins(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))), sep="\n")
