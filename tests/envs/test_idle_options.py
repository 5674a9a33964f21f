"""An option that cannot affect a configuration takes its default."""

import json

import pytest
from idle_options import IDLE, file_listing

from parlour import envs, policies


@pytest.mark.parametrize(("game", "players", "plain", "idle"), IDLE)
def test_it_changes_neither_the_rules_nor_an_observation(game, players, plain, idle):
    games = [envs.new_game(game, players, 0, **options) for options in (plain, plain | idle)]
    assert games[0].rules == games[1].rules
    assert games[1].rules.changed == plain
    assert (games[0].state() == games[1].state()).all()


@pytest.mark.parametrize(
    ("game", "players", "options"),
    [
        ("happy_families", 4, {"fishing_penalty": True, "lucky_draw": True, "replacements": True}),
        ("happy_families", 2, {"families": 10, "tiebreak": "replay", "replacements": False}),
        ("happy_families", 3, {"hand_size": 14, "next_turn": "asked", "tiebreak": "replay"}),
    ],
)
def test_an_option_with_an_effect_is_kept(game, players, options):
    assert envs.Rules.of(game, players, **options).changed == options


@pytest.mark.parametrize(("game", "players", "plain", "idle"), IDLE)
def test_files_that_list_it_still_load(tmp_path, game, players, plain, idle):
    played, listed = envs.new_game(game, players, 0, **plain), plain | idle
    path = file_listing(tmp_path / "bot.onnx", played.rules, listed)
    position = played.position(played.seat) | {"rules": listed}
    assert policies.load(path, game, players, **plain).move(position) in played.legal_moves()
    with pytest.raises(envs.ParlourError, match="open_memory"):
        policies.load(path, game, players, **plain, open_memory=game == "happy_families")
    (tmp_path / "game.json").write_text(json.dumps(envs.record_of(played) | {"rules": listed}))
    assert envs.load_record(tmp_path / "game.json").events() == played.events()
