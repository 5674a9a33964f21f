"""The folder of a run or a sweep: which files in it training wrote, and how they are replaced.

All other files there belong to the user. With `overwrite`, the new run is made in a hidden folder,
and replaces the old run only when it is finished.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from parlour.core.errors import ParlourError, quote
from parlour.core.files import FileKind, write_atomically
from parlour.core.interrupts import ctrl_c_held

from .checkpoint import load_checkpoint

POLICY, CHECKPOINT, CURVE, SUMMARY = "policy.onnx", "checkpoint.npz", "curve.png", "summary.json"
BEST, RECIPE, METRICS = "best.onnx", "recipe.toml", "metrics.csv"
LOGS, LOG_SUFFIX = "tensorboard", ".parlour"
_SUCCESSOR, _LOCK = ".parlour-next", ".parlour-lock"
# Releases up to 0.3.0 ended a log's name with the time in nanoseconds.
_LOG_NAMES = f"events.out.tfevents.*{LOG_SUFFIX}", "events.out.tfevents." + "[0-9]" * 19
RECIPE_HEADER = "# Written by Parlour"
_KINDS = {
    POLICY: FileKind("a training run's policy", rb'"steps_trained"'),
    BEST: FileKind("a training run's policy", rb'"steps_trained"'),
    RECIPE: FileKind("a run's record of its recipe", rb"\A" + RECIPE_HEADER.encode()),
    METRICS: FileKind("a run's metrics", rb"\Asteps,seconds,win_rate,win_rate_low"),
    CHECKPOINT: FileKind("a checkpoint", rb"progress\.npy"),
    # The first release did not name Parlour in its plots, so their pixel size identifies them.
    CURVE: FileKind(
        "a training run's plot",
        rb"Software\0Parlour|IHDR\0\0\x03H\0\0\x01\xe0.{17}Software\0Matplotlib",
    ),
    SUMMARY: FileKind("a sweep's summary", rb'"win_rates"'),
}
_LOG = FileKind("a log", b"")


def run_files(folder: Path, inner: Iterable[Path] = ()) -> list[Path]:
    """The files that a new run would write, and the files of any run that is already there.

    `inner` has the folders of the new run's stages and population.
    """
    with contextlib.suppress(ParlourError):
        inner = {*inner, *load_checkpoint(folder / CHECKPOINT)[0].recipe.folders}
    own = [folder / name for name in (POLICY, BEST, RECIPE, METRICS, CURVE, CHECKPOINT)]
    own.append(folder / LOGS / LOG_SUFFIX)  # Only to check that the log folder is writable.
    own += [path for pattern in _LOG_NAMES for path in (folder / LOGS).glob(pattern)]
    return own + [path for name in inner for path in run_files(folder / name)]


def swept_runs(folder: Path) -> list[Path]:
    """The run folders listed in the summary of an earlier sweep, if the folder has a summary."""
    try:
        spreads = json.loads((folder / SUMMARY).read_bytes())
        labels = {Path(policy).parent.name for spread in spreads for policy in spread["policies"]}
    except (OSError, ValueError, TypeError, KeyError):
        return []
    return [path for path in folder.iterdir() if path.name in labels]


def latest_checkpoint(folder: Path) -> Path:
    """The checkpoint of an unfinished `overwrite`, or else the folder's own. It may not exist."""
    successor = folder / _SUCCESSOR / CHECKPOINT
    return successor if successor.exists() else folder / CHECKPOINT


@contextlib.contextmanager
def claimed(
    folder: Path, files: list[Path], inputs: Collection[str], resume: bool, overwrite: bool
) -> Iterator[Path]:
    """Lock the folder, and yield the folder to train in.

    `files` are the files that the run may replace, and `inputs` are the files that it reads.
    """
    label, successor = quote(str(folder)), folder / _SUCCESSOR
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise ParlourError(f"another process is training in {label}") from None
    except OSError as error:
        raise ParlourError(f"cannot write to {label}: {error.strerror}") from None
    with lock:
        earlier = [path for path in files if _KINDS.get(path.name, _LOG).check(path, inputs)]
        replacing = (successor / CHECKPOINT).exists()
        if overwrite:
            _discard(successor)
            replacing = bool(earlier)
        elif not resume and (earlier or replacing):
            ways = "--resume, --overwrite" if latest_checkpoint(folder).exists() else "--overwrite"
            raise ParlourError(f"{label} already holds a run: use {ways} or another --out")
        elif not replacing:
            for path in earlier:
                if path.name in _KINDS and not path.with_name(CHECKPOINT).exists():
                    raise ParlourError(f"there is no run to resume beside {quote(str(path))}")
        yield successor if replacing else folder
        if replacing:
            with ctrl_c_held():
                _take_over(folder, files)


def _take_over(folder: Path, files: list[Path]) -> None:
    """Replace the old run. Files are copied, not moved, so `resume` can redo this after a crash."""
    made = contents(folder / _SUCCESSOR)
    write_contents(folder, made)
    for path in files:
        if path.relative_to(folder) not in made:
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                os.removedirs(path.parent)  # This removes only empty folders.
    _discard(folder / _SUCCESSOR)


def _discard(successor: Path) -> None:
    # Delete the checkpoint first, so that a partly deleted run cannot be resumed.
    (successor / CHECKPOINT).unlink(missing_ok=True)
    if successor.exists():
        shutil.rmtree(successor)


def contents(folder: Path) -> dict[Path, bytes]:
    """Every file under a folder, by its relative path, except those that were left half written."""
    files = filter(Path.is_file, folder.rglob("*"))
    return {
        path.relative_to(folder): path.read_bytes() for path in files if path.suffix != ".partial"
    }


def write_contents(folder: Path, files: dict[Path, bytes]) -> None:
    """Write the files. policy.onnx is written last, because it marks a run as finished."""
    for name in sorted(files, key=lambda name: name.name == POLICY):
        write_atomically(folder / name, files[name])
