"""A run's folder: what it holds, and who may write to it."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from parlour.core.errors import quote
from parlour.core.files import check_writable
from parlour.envs import ParlourError

POLICY, CHECKPOINT, CURVE, LOGS = "policy.onnx", "checkpoint.npz", "curve.png", "tensorboard"
STAGES = "stages"
_MADE = (POLICY, CURVE, LOGS, CHECKPOINT)


@contextlib.contextmanager
def claimed(folder: Path, resume: bool, overwrite: bool) -> Iterator[None]:
    label = quote(str(folder))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise ParlourError(f"another process is training in {label}") from None
    except OSError as error:
        raise ParlourError(f"cannot write to {label}: {error.strerror}") from None
    with lock:
        if overwrite:
            for path in filter(Path.exists, map(folder.joinpath, _MADE)):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        elif not resume:
            refuse_earlier(folder)
        for path in (folder / POLICY, folder / CURVE, folder / LOGS / "events"):
            check_writable(path)
        yield


def refuse_earlier(folder: Path) -> None:
    if any((folder / name).exists() for name in _MADE):
        raise ParlourError(
            f"{quote(str(folder))} already holds a run: use --resume, --overwrite or another --out"
        )
