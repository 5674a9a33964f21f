"""The commands of the manual that test_docs.py only parses, or does not run at all."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import own_games
import parity
import pytest
from helpers import PARLOUR, ROOT
from manual import ONLY_PARSED

from parlour import envs

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
# For each command other than `parlour`: the test or make target that runs it or its equivalent.
RUN_BY = {
    r"make demo$": "make demo",
    r"make test$": "make test",
    r"python -m venv \.venv && \. \.venv/bin/activate$": "make wheel-install",
    r'pip install "\.\[train\]"$': "make installs",
    r'pip install -c constraints\.txt "\.\[train,serve\]"$': "make installs",
    r"pip install \./examples/go_fish$": "test_manual_commands.py::test_go_fish_installs",
    r"python examples/minari_cloning\.py ": "examples/test_data_sets.py::test_a_clone_of",
    r"python examples/local_model\.py ": "examples/test_local_model.py::test_a_real_model",
    r"PARLOUR_TABLES=\S+ uvicorn ": "frontends/service/test_uvicorn_workers.py::test_two_workers",
    r"npm pack \./frontends/js$": "test_manual_commands.py::test_the_javascript_block",
    r"npm install parlour-bots-[\d.]+\.tgz$": "test_manual_commands.py::test_the_javascript_block",
    r"cd frontends/js && npm install ": "frontends/js/test_package.py::test_the_example_page",
}
SMALL_RUN = "--set rollout_steps=8 --set checks=1 --set check_deals=1 --workers 1"
MY_MODELS = """
import torch

def Net(layout):
    return torch.nn.Linear(layout.width, layout.rules.actions)
"""
# The files that a page assumes, as text or as the shipped weights to copy.
ASSUMED = {
    "cluster.md": {"a.toml": "learning_rate = 1e-3", "b.toml": "learning_rate = 2e-3"},
    "gpu.md": {"my_models.py": MY_MODELS},
    "frontends.md": {"runs/sevens/policy.onnx": "grandmaster_sevens.onnx"},
    "evaluation.md": {
        "runs/mine/policy.onnx": "grandmaster_happy_families.onnx",
        "runs/seeds/1/policy.onnx": "grandmaster_happy_families.onnx",
        "runs/seeds/2/policy.onnx": "grandmaster_v1_happy_families.onnx",
    },
}


def blocks(page, languages):
    return re.findall(rf"```(?:{languages})\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    text = "".join(blocks(page, "sh|shell|bash|console")).replace("\\\n", " ")
    lines = (re.sub(r"^\$ |(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line]


def only_parsed(page):
    lines = [line for line in commands(page) if line.startswith("parlour ")]
    return [line for line in lines if ONLY_PARSED.intersection(line.split())]


def on_a_small_scale(line, number):
    """Without Ray and on the CPU: `make interop` and `make gpu` test those."""
    line = re.sub(r" --(ray|minutes|port|deals) \S+| --set games=\d+| --quick", "", line)
    words = shlex.split(line.replace("--device cuda", "--device cpu"))[1:]
    added = {
        "train": f"--steps 1024 --set games=64 {SMALL_RUN}" * ("--resume" not in words),
        "exploit": "--steps 1024 --deals 2" * ("--exact" not in words),
        "suite": "--deals 2",
        "evaluate": "--deals 1",
        "play": "--pace 0",
        "serve": "--port 0",
    }[words[0]].split()
    if "gpu" in words:
        added += ["--device", "cpu"]
    if words[0] == "train" and "--out" not in words:  # A page's lines are separate examples.
        added += ["--out", f"runs/line{number}"]
    expanded = [sorted(map(str, Path().glob(word))) if "*" in word else [word] for word in words]
    return [word for some in expanded for word in some] + added


def assert_serves(words):
    with subprocess.Popen([PARLOUR, *words], stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with urllib.request.urlopen(address + "health") as answer:
                assert answer.status == 200
        finally:
            process.terminate()


def test_every_other_command_is_run_by_a_test_or_a_make_target():
    lines = [line for page in PAGES for line in commands(page) if not line.startswith("parlour ")]
    assert [line for line in lines if not any(re.match(rule, line) for rule in RUN_BY)] == []
    for runner in RUN_BY.values():
        file, _, test = runner.partition("::")
        source = (ROOT / "tests" / file if test else ROOT / "Makefile").read_text(encoding="utf-8")
        assert (f"\ndef {test}" if test else f"\n{runner.split()[1]}:") in source, runner


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(only_parsed, PAGES)], ids=lambda page: page.name)
def test_a_pages_long_commands_run(page, cli):
    for name, content in ASSUMED.get(page.name, {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".onnx"):
            shutil.copy(ROOT / "policies" / "weights" / content, name)
        else:
            Path(name).write_text(content)
    for number, line in enumerate(only_parsed(page)):
        words = on_a_small_scale(line, number)
        if words[0] == "serve":
            assert_serves(words)
            continue
        with own_games.registered("go_fish") if "go_fish" in words else contextlib.nullcontext():
            result = cli(*words, stdin=b"hint\nrules\nquit\n")
        assert not result.code, f"{line}\n{result.err}"
        assert result.out, line


@pytest.mark.slow
def test_go_fish_installs(tmp_path):
    source = shutil.copytree(own_games.GO_FISH, tmp_path / "source")
    flags = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *flags, tmp_path / "site", source], check=True
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert b"go_fish" in subprocess.check_output([PARLOUR, "list"], env=environment)


@pytest.mark.slow
def test_the_javascript_block_runs_on_the_packed_package(tmp_path):
    page = ROOT / "docs" / "guides" / "javascript.md"
    app = parity.install(tmp_path, ROOT / "node_modules/onnxruntime-web")
    (packed,) = tmp_path.glob("*.tgz")
    assert f"npm install {packed.name}" in commands(page)
    game = envs.new_game("happy_families", seed=0)
    given = f"const position = {json.dumps(game.position(game.seat))};"
    (block,) = blocks(page, "js")
    code = f"{given}\n{block}\nconsole.log(JSON.stringify(move));"
    move = parity.run("node", "--input-type=module", "-e", code, cwd=app)
    assert json.loads(move) in game.legal_moves()
