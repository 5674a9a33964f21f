"""Check that killed training resumes: python -m parlour.scripts.checks.kills [N]."""

import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from parlour.policies import load
from parlour.policies.policy_file import PolicyFile
from parlour.training.checkpoint import load_checkpoint
from parlour.training.folder import CHECKPOINT, POLICY, latest_checkpoint

# Checkpoints are written constantly, so that many kills land inside one.
RECIPE = "games = 64\nrollout_steps = 2\nthreads = 1\ncheckpoint_seconds = 0\ncheck_deals = 5\n"
STAGED = f"{RECIPE}opponents = {{ rival = 1 }}\n[stages.rival]\nsteps = 10_000\n{RECIPE}"
# A run with a stage is stopped when each of these files appears. The last stop comes while the run
# replaces the old one.
FILES = CHECKPOINT, "tensorboard/*", "curve.png", POLICY
MOMENTS = CHECKPOINT, *(f"stages/rival/{name}" for name in FILES), *FILES[1:]
TRAIN = [str(Path(sys.executable).with_name("parlour")), "train", "sevens", "--out", "run"]


def stop(folder: Path, flags: list[str], due: Callable[[], bool], delay: float, count: int) -> None:
    """Train until `due`, plus `delay`. Every fourth stop is Ctrl-C, and the rest are SIGKILL."""
    with subprocess.Popen(
        TRAIN + flags,
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not due():
            if process.poll() is not None:
                raise AssertionError(f"training ended too soon: {process.communicate()[1]}")
            time.sleep(0.1 if delay else 0.002)
        time.sleep(delay)
        process.send_signal(signal.SIGINT if count % 4 == 1 else signal.SIGKILL)
        if "Traceback" in (said := process.communicate()[1]):
            raise AssertionError(f"Ctrl-C gave a traceback: {said}")


def finish(folder: Path, flags: list[str]) -> None:
    subprocess.run([*TRAIN, "--resume", *flags], cwd=folder, check=True, capture_output=True)
    load(folder / "run" / POLICY)


def kill_and_resume(folder: Path, kills: int) -> int:
    """Stop a new run at random moments, then finish it. Returns the steps that it kept."""
    chance, checkpoint, kept = random.Random(0), folder / "run" / CHECKPOINT, 0
    (folder / "plain.toml").write_text(RECIPE)

    def steps() -> int:
        return load_checkpoint(checkpoint)[0].steps if checkpoint.exists() else 0

    for count in range(kills):
        flags = ["--resume"] if count else ["--config", "plain.toml", "--steps", "1000000000"]
        stop(folder, flags, lambda: steps() > kept, chance.random(), count)  # noqa: B023
        if steps() <= kept:
            raise AssertionError("the run lost its progress")
        kept = steps()
    finish(folder, ["--steps", str(kept + 1)])
    return kept


def kill_an_overwrite(folder: Path) -> None:
    """Fine-tune the finished run in its own folder, with a stage, stopping at each of `MOMENTS`."""
    run, old = folder / "run", (folder / "run" / POLICY).read_bytes()
    (folder / "staged.toml").write_text(STAGED)
    flags = f"--config staged.toml --init run/{POLICY} --steps 10000 --seed 1".split()

    def replaced() -> bool:
        return (run / POLICY).read_bytes() != old

    def check_new() -> None:
        made = PolicyFile.read(run / POLICY).metadata.recipe
        if made["seed"] != 1 or made["steps_trained"] < 10_000:
            raise AssertionError("the folder's policy is not that of the finished new run")

    for count, moment in enumerate(MOMENTS):

        def due(moment: str = moment) -> bool:
            place = latest_checkpoint(run).parent
            return replaced() or (place != run and any(place.glob(moment)))

        stop(folder, [*flags, "--resume" if count else "--overwrite"], due, 0, count)
        load(run / POLICY)
        if replaced():
            check_new()
    finish(folder, [])
    check_new()


if __name__ == "__main__":
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 12
    with tempfile.TemporaryDirectory() as name:
        print(f"{kills} kills, {kill_and_resume(Path(name), kills):,} steps kept", flush=True)
        kill_an_overwrite(Path(name))
    print(f"{len(MOMENTS)} more under --overwrite, with --init and a stage: no policy was lost")
