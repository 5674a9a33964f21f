"""Training removes or replaces only what it made, and only once its successor is whole."""

import contextlib
import itertools
import json
import shutil
import zipfile

import pytest
from helpers import SAMPLES
from matplotlib.figure import Figure
from small_runs import SAMPLE, TINY, resume, train

from parlour import envs, policies, training
from parlour.training import folder as folders
from parlour.training import run

STAGED = {"opponents": {"rival": 1}, "stages": {"rival": TINY}}
USERS = [
    "notes.txt",
    ".lock",
    "tensorboard/other/events.out.tfevents.1700000000000000000",
    "tensorboard/events.out.tfevents.1700000000.laptop.77.0",
    "stages/mine/policy.onnx",
    "stages/rival/notes.txt",
    "mine-seed3/policy.onnx",
]


@pytest.fixture
def old(tmp_path):
    """A finished run with a stage, as release 0.2.0 left it."""
    with zipfile.ZipFile(SAMPLES / "run_with_stage.zip") as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


def visible(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and ".parlour" not in str(path)
    }


def put(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"mine")


def seed_of(folder):
    return policies.load(folder / "policy.onnx").file.metadata.recipe["seed"]


@contextlib.contextmanager
def stopped_at(module, name, call=1):
    """As if the process had ended just before that call of a function."""
    function, calls = getattr(module, name), itertools.count(1)

    def stopping(*arguments, **keywords):
        if next(calls) == call:
            raise KeyboardInterrupt
        return function(*arguments, **keywords)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, name, stopping)
        yield


def sweep(out, seeds, **settings):
    return training.sweep("sevens", seeds=seeds, out=out, **TINY | settings)


def test_overwrite_removes_the_old_run_and_nothing_of_the_users(old):
    put(old, USERS)
    before = visible(old)
    train(old, overwrite=True, seed=5)
    after = visible(old)
    assert seed_of(old) == 5
    assert {name for name in after if after[name] == before.get(name)} == {
        *USERS,
        "stages/rival/.lock",
    }
    assert not (old / "stages/rival/tensorboard").exists()


def test_a_folder_with_only_the_users_files_needs_no_flag(tmp_path):
    put(tmp_path, USERS)
    train(tmp_path, **STAGED)
    assert all(visible(tmp_path)[name] == b"mine" for name in USERS)


@pytest.mark.parametrize("flags", [{}, {"overwrite": True}, {"resume": True}])
@pytest.mark.parametrize(
    "name",
    [
        "policy.onnx",
        "best.onnx",
        "curve.png",
        "checkpoint.npz",
        "recipe.toml",
        "metrics.csv",
        "stages/rival/policy.onnx",
    ],
)
def test_a_users_file_by_one_of_our_names_is_never_replaced(tmp_path, name, flags):
    put(tmp_path, [name])
    if name == "curve.png":
        Figure().savefig(tmp_path / name)
    elif name == "policy.onnx":
        shutil.copy(SAMPLES / "policy_v2.onnx", tmp_path / name)
    before = visible(tmp_path)
    with pytest.raises(envs.ParlourError, match=r"it exists, and is not a|not a checkpoint"):
        train(tmp_path, **STAGED, **flags)
    assert visible(tmp_path) == before


def test_a_policy_with_no_checkpoint_is_not_resumed_or_swept_over(tmp_path):
    (tmp_path / "default-seed1").mkdir()
    for folder in (tmp_path, tmp_path / "default-seed1"):
        shutil.copy(SAMPLE, folder / "policy.onnx")
    before = visible(tmp_path)
    with pytest.raises(envs.ParlourError, match="no run to resume"):
        train(tmp_path, resume=True, **STAGED)
    with pytest.raises(envs.ParlourError, match="already holds a run: use --overwrite or"):
        sweep(tmp_path, [1, 2])
    assert visible(tmp_path) == before


@pytest.mark.parametrize("call", [1, 2], ids=["stage", "run"])
@pytest.mark.parametrize("name", ["learn", "finish"])
def test_the_old_run_stands_until_the_new_is_whole_and_resume_ends_with_the_new(old, name, call):
    before = visible(old)
    with stopped_at(run, name, call):
        train(old, overwrite=True, seed=5, init=old / "policy.onnx", **STAGED)
    assert visible(old) == before
    with pytest.raises(envs.ParlourError, match="already holds a run"):
        train(old)
    assert resume(old).recipe["seed"] == seed_of(old) == 5
    assert len(list(old.glob("tensorboard/*"))) == 1
    assert resume(old, steps=2000).steps >= 2000


@pytest.mark.parametrize("call", [1, 2, 3, 4])
def test_a_kill_while_the_new_run_moves_in_is_resumed(old, call):
    with stopped_at(folders, "write_atomically", call):
        train(old, overwrite=True, seed=5)
    assert seed_of(old) in (0, 5)
    resume(old)
    assert seed_of(old) == 5
    assert resume(old, steps=2000).recipe["seed"] == 5


def test_a_stage_may_start_from_the_policy_that_the_run_replaces(old):
    stages = {"start": TINY | {"init": old / "policy.onnx"}}
    train(old, overwrite=True, seed=5, init="start", stages=stages)
    assert seed_of(old) == 5


@pytest.mark.parametrize(
    "job",
    [
        lambda own, out: train(out, overwrite=True, teacher=own),
        lambda own, out: train(out, overwrite=True, opponents={own: 1}),
        lambda own, out: train(out, overwrite=True, stages={"a": TINY | {"teacher": own}}),
        lambda _, out: train(out, overwrite=True, init=out / "stages/rival/policy.onnx"),
        lambda own, out: training.exploit("sevens", own, out=out, overwrite=True, **TINY),
    ],
)
def test_a_policy_that_a_run_plays_is_not_written_over(old, job):
    before = visible(old)
    with pytest.raises(envs.ParlourError, match="also an input"):
        job(str(old / "stages" / ".." / "policy.onnx"), old)
    assert visible(old) == before


def test_a_finished_run_says_so_and_stays_as_it_is(old, cli):
    before = visible(old)
    done = cli("train", "sevens", "--out", "old", "--resume")
    assert (done.code, done.out, done.err) == (0, "old/policy.onnx\n", "'old' is already finished")
    assert visible(old) == before
    assert resume(old, steps=3000).steps >= 3000
    assert visible(old)["stages/rival/policy.onnx"] == before["stages/rival/policy.onnx"]


def test_a_stopped_command_says_how_to_go_on(old, cli, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "learn", stop)
    stopped = cli("train", "sevens", "--out", "old", "--overwrite")
    assert stopped.code == 130
    assert stopped.err.count("use --resume, not --overwrite") == 1


def test_a_released_run_that_was_stopped_in_its_stages_goes_on(old):
    for name in ("policy.onnx", "checkpoint.npz", "curve.png"):
        (old / name).unlink()
    stage = (old / "stages/rival/policy.onnx").read_bytes()
    train(old, resume=True, opponents={"rival": 1}, stages={"rival": TINY | {"width": 8}})
    assert (old / "stages/rival/policy.onnx").read_bytes() == stage


def test_a_curve_of_the_first_release_is_known_for_ours(tmp_path):
    shutil.copy(SAMPLES / "checkpoint_v1.npz", tmp_path / "checkpoint.npz")
    Figure((7, 4), dpi=120).savefig(tmp_path / "curve.png")
    assert resume(tmp_path, steps=1).steps >= 300_000


def test_a_folder_holds_one_sweep_and_the_old_one_stands_until_then(tmp_path):
    put(tmp_path, USERS)
    with stopped_at(run, "learn", 3):
        sweep(tmp_path, [1, 2, 3])
    assert json.loads((tmp_path / "summary.json").read_text())[0]["seeds"] == [1, 2]
    before = visible(tmp_path)
    with stopped_at(run, "learn", 2):
        sweep(tmp_path, [1, 4], overwrite=True)
    assert visible(tmp_path) == before
    (spread,) = sweep(tmp_path, [1], overwrite=True)
    assert sorted(map(str, tmp_path.glob("default-*/policy.onnx"))) == spread.policies
    assert all(visible(tmp_path)[name] == b"mine" for name in USERS)
