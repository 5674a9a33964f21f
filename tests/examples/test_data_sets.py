"""Run by `make examples`."""

import runpy
import sys

import numpy as np
import pytest
from helpers import ROOT

from parlour import envs


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["minari_cloning", *map(str, arguments)])
        return runpy.run_path(f"{ROOT}/examples/minari_cloning.py", run_name="__main__")

    return run


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_clone_of_grandmaster_beats_novice(example, game):
    score = example(game)["score"]
    assert score.interval[0] > score.par


def test_the_episodes_are_those_of_the_recovered_env(example):
    names = example("sevens", "expert", 8)
    env, episodes = names["recovered"], [*names["dataset"].iterate_episodes()]
    assert len(episodes) == 8
    assert env.unwrapped.layout.canonical
    for episode in episodes:
        seen, masks = episode.observations["observation"], episode.observations["action_mask"]
        for observation, mask in zip(seen, masks, strict=True):
            assert {"observation": observation, "action_mask": mask} in env.observation_space
        assert masks[np.arange(len(episode)), episode.actions].all()
        assert not masks[-1].any()
        assert episode.terminations.nonzero()[0].tolist() == [len(episode) - 1]
        left = 52 * env.unwrapped.layout.split(seen[-1])["size"].ravel()
        assert len(episode) == pytest.approx(13 - left[0])
        assert episode.rewards.sum() == pytest.approx(left.mean() - left[0], abs=1e-4)


def test_a_data_set_is_not_replaced(example):
    example("sevens", "random", 4)
    with pytest.raises(SystemExit, match="exists"):
        example("sevens", "expert", 4)
