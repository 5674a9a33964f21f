import numpy as np
import pytest
from helpers import after

from parlour import envs, policies, training
from parlour.scripts.reports.calibration import forecasts
from parlour.training.ppo import win_chance


def assert_calibrated(bot, games, within):
    chances, shares = forecasts(bot, games)
    for band in np.array_split(chances.argsort(), 3):
        assert chances[band].mean() == pytest.approx(shares[band].mean(), abs=within)
    assert np.square(chances - shares).mean() < 0.92 * shares.var()


def test_a_last_stage_teaches_a_network_its_chance_of_winning(tmp_path, monkeypatch):
    monkeypatch.setattr(win_chance, "UPDATES", 300)
    table = {"players": 3, "rules": {"families": 5}}
    run = training.train(
        "happy_families", out=tmp_path, quiet=True, encoding="events", history_length=16,
        steps=1, games=64, threads=1, check_deals=2, win_chance_games=1500, **table,
    )  # fmt: skip
    assert_calibrated(policies.load(run, "happy_families", 3, families=5), 600, 0.04)


def test_a_network_that_cannot_learn_it_is_refused_before_training(tmp_path):
    with pytest.raises(envs.ParlourError, match="win_chance_games"):
        training.train("sevens", out=tmp_path / "run", win_chance_games=10)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("game", envs.GAMES)
def test_the_grandmaster_advises_a_calibrated_chance_of_winning(game):
    bot, played = policies.load("grandmaster", game), after(9, game)
    assert_calibrated(bot, 300, 0.05)
    position = played.position(played.seat)
    chance = bot.advise(position)["win_chance"]
    assert 0 < chance < 1
    assert policies.load("search", game, playouts=1).advise(position)["win_chance"] == chance
    for other in ("champion", "expert", "easy"):
        assert "win_chance" not in policies.load(other, game).advise(position)
