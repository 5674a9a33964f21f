import numpy as np
import pytest

from parlour import envs, policies, training
from parlour.training import run
from parlour.training.checkpoint import load_checkpoint
from parlour.training.folder import CHECKPOINT, POLICY, STAGES

TINY = {"games": 64, "rollout_steps": 8, "width": 8, "steps": 1000, "threads": 1, "check_deals": 1}
TINY |= {"checks": 1}
STAGED = TINY | {
    "quiet": True,
    "init": "first_try",
    "opponents": {"RIVAL": 1},
    "stages": {
        "First try": TINY | {"seed": 1},
        "rival": TINY | {"seed": 2, "opponents": {"first-try": 1}},
    },
}


def weights(folder):
    arrays = load_checkpoint(folder / CHECKPOINT)[1]
    return np.concatenate([arrays[key].ravel() for key in arrays if key.startswith("weights")])


def test_stages_give_what_separate_commands_do_and_outlast_an_interruption(tmp_path, monkeypatch):
    def train(name, **settings):
        return str(training.train("sevens", out=tmp_path / name, **settings).policy)

    first = train("first", seed=1, **TINY)
    rival = train("rival", seed=2, opponents={first: 1}, **TINY)
    train("last", init=first, opponents={rival: 1}, **TINY)

    learn, learnt = run._learn, []

    def stop_once(learner, progress, folder, monitor):
        learnt.append(folder.name)
        if learnt == ["first_try", "rival"]:
            raise KeyboardInterrupt
        learn(learner, progress, folder, monitor)

    monkeypatch.setattr(run, "_learn", stop_once)
    with pytest.raises(KeyboardInterrupt):
        train("whole", **STAGED)
    with pytest.raises(envs.ParlourError, match="already holds a run"):
        train("whole", **STAGED)
    made = train("whole", resume=True, **STAGED)
    assert learnt == ["first_try", "rival", "rival", "whole"]
    assert (weights(tmp_path / "whole") == weights(tmp_path / "last")).all()
    recipe = policies.load(made, "sevens").file.metadata.recipe
    assert (recipe["init"], recipe["stages"]["rival"]["seed"]) == ("first_try", 2)

    moved = (tmp_path / "whole").rename(tmp_path / "moved")
    train("moved", resume=True, steps=2000)
    assert learnt[4:] == ["moved"]
    assert (moved / STAGES / "rival" / POLICY).exists()


def test_a_run_that_starts_from_a_stage_takes_its_encoding():
    stages = {"start": {"encoding": "events", "history_length": 40}}
    recipe = run.with_defaults(
        run.asked_settings("sevens", None, {"init": "Start", "stages": stages})
    )
    assert (recipe.encoding, recipe.history_length) == ("events", 40)


@pytest.mark.parametrize(
    ("stages", "complaint"),
    [
        (["a"], "stages must be a table"),
        ({str(number): {} for number in range(17)}, "at most 16"),
        ({"a": 3}, "stage 'a': it must be a table"),
        ({"a": {"stages": {"b": {}}}}, "no stages of its own"),
        ({"a": {"step": 1}}, "stage 'a': unknown key 'step'"),
        ({"a": {"steps": -1}}, "stage 'a': recipe: steps"),
        ({"a": {"game": "happy_families"}}, "stage 'a': it is for happy_families"),
        ({"Expert": {}}, "a name of its own"),
        ({"a": {}, "A": {}}, "a name of its own"),
        ({"..": {}}, "a name of its own"),
    ],
)
def test_a_faulty_stage_is_refused_before_any_is_trained(tmp_path, stages, complaint):
    with pytest.raises(envs.ParlourError, match=complaint):
        training.train("sevens", out=tmp_path / "run", stages=stages)
    assert not (tmp_path / "run").exists()
