"""Install Parlour in fresh venvs outside the checkout, and use it: see `make installs`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("configs", "core", "envs", "evaluation", "frontends", "policies", "scripts", "training")
NOT_IN_THE_WHEEL = ("frontends/js", "scripts/bench", "scripts/checks", "scripts/reports")
_BASE_USE = """
import importlib.util
from parlour import envs, evaluation, policies
assert importlib.util.find_spec("torch") is None
for name in envs.GAMES:
    game, bot = envs.new_game(name, seed=0), policies.load("champion", name)
    while not game.over:
        game.play(bot.move(game.position(game.seat)))
    score = evaluation.evaluate(name, bot, "random", deals=50)
    assert score.interval[0] > score.par, score
"""


def build_wheel(folder: Path) -> Path:
    """Build from a clean copy of the source, and check that the wheel has the same files."""
    leftovers = shutil.ignore_patterns(
        ".*", "__pycache__", "build", "runs", "*.egg-info", "node_modules"
    )
    source = shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    tree = {
        f"parlour/{path.relative_to(source).as_posix()}"
        for package in PACKAGES
        for path in (source / package).rglob("*")
        if path.is_file() and not any(path.is_relative_to(source / out) for out in NOT_IN_THE_WHEEL)
    }
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-qq", "--no-deps", "-w", folder, source], check=True
    )
    wheel = next(folder.glob("*.whl"))
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    if packed != tree:
        sys.exit(f"the wheel and the tree differ in: {sorted(packed ^ tree)}")
    return wheel


def check(python: str, url: str, extras: bool, folder: Path) -> None:
    (folder / "envs").mkdir(parents=True)
    (folder / "envs" / "__init__.py").write_text(
        "raise ImportError('the user has an envs of their own')"
    )
    subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
    tools = folder / "venv" / "bin"

    def run(tool: str, *arguments: str) -> None:
        subprocess.run([tools / tool, *arguments], cwd=folder, check=True)

    install = ("pip", "install", "-qq", "--no-compile", "-c", str(ROOT / "constraints.txt"))
    run(*install, f"parlour @ {url}")
    run("python", "-c", _BASE_USE)
    refusal = subprocess.run(
        [tools / "parlour", "train", "sevens"], cwd=folder, capture_output=True, text=True
    )
    if "pip install" not in refusal.stderr:
        sys.exit(f"a missing extra should give its install line, not: {refusal.stderr}")
    if extras:
        run(*install, f"parlour[train,serve] @ {url}")
        run("parlour", "train", "sevens", "--steps", "1000")
        with subprocess.Popen(
            [tools / "parlour", "serve", "--port", "0"],
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                assert server.stdout
                address = server.stdout.readline().split()[3]
                for page, expected in (("", b"Take a seat"), ("static/main.js", b"sitDown")):
                    if expected not in urllib.request.urlopen(address + page).read():
                        sys.exit(f"the web table lacks /{page}")
            finally:
                server.terminate()
    print(
        f"ok: {python}, {url.partition(':')[0]}, {'with extras' if extras else 'base'}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pythons",
        nargs="*",
        help="Python executables. Each installs the wheel and a git URL, the first with extras",
    )
    pythons = parser.parse_args().pythons
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The pip that comes with Python 3.11 refuses a git URL that has no host.
        repository = ROOT.as_uri().replace("file://", "git+file://localhost")
        urls = [build_wheel(folder).as_uri(), *([repository] if pythons else [])]
        for index, python in enumerate(pythons or [sys.executable]):
            for kind, url in enumerate(urls):
                check(python, url, bool(pythons) and index == 0, folder / f"{index}-{kind}")


if __name__ == "__main__":
    main()
