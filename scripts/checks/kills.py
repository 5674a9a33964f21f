"""Kill training, and see it resume: python -m parlour.scripts.checks.kills [N]."""

import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from parlour.policies import load
from parlour.training.checkpoint import load_checkpoint

# Checkpoints are written constantly, so that many kills land inside one.
RECIPE = """
steps = 1_000_000_000
games = 64
rollout_steps = 2
threads = 1
checkpoint_seconds = 0
check_deals = 5
"""


def kill_and_resume(folder: Path, kills: int) -> int:
    """Returns the steps that the run kept."""
    chance, checkpoint, steps = random.Random(0), folder / "run" / "checkpoint.npz", 0
    (folder / "recipe.toml").write_text(RECIPE)
    command = [
        str(Path(sys.executable).with_name("parlour")),
        "train",
        "sevens",
        "--config",
        "recipe.toml",
        "--out",
        "run",
    ]
    for kill in range(kills):
        with subprocess.Popen(
            command + ["--resume"] * (kill > 0),
            cwd=folder,
            stderr=subprocess.PIPE,
            text=True,
            # A shell's background job ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while not checkpoint.exists() or load_checkpoint(checkpoint)[0].steps <= steps:
                if process.poll() is not None:
                    raise AssertionError(f"training did not resume: {process.communicate()[1]}")
                time.sleep(0.1)
            time.sleep(chance.random())
            process.send_signal(signal.SIGINT if kill % 4 == 1 else signal.SIGKILL)
            if "Traceback" in (said := process.communicate()[1]):
                raise AssertionError(f"Ctrl-C gave a traceback: {said}")
        before, steps = steps, load_checkpoint(checkpoint)[0].steps
        if steps <= before:
            raise AssertionError("the run lost its progress")
    subprocess.run(
        [*command, "--resume", "--steps", str(steps + 1)],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    load(folder / "run" / "policy.onnx")
    return steps


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    with tempfile.TemporaryDirectory() as name:
        print(
            f"{count} kills, {kill_and_resume(Path(name), count):,} steps kept, "
            "nothing half-written"
        )
