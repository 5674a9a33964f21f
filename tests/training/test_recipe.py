import collections

import pytest
from helpers import SAMPLES

from parlour import envs
from parlour.training.layers import asked_settings, with_defaults


def recipe_of(game="happy_families", **settings):
    return with_defaults(asked_settings(game, None, settings))


def test_a_config_reads_alike_however_it_was_saved(tmp_path):
    clean = SAMPLES / "recipe_v1.toml"
    text = (
        clean.read_text()
        .replace("learning_rate", "Learning-Rate")
        .replace("sevens", " Sevens")
        .replace("\n", " \r\n")
    )
    (tmp_path / "odd.toml").write_bytes(
        text.replace("self", "Self").replace("expert", "Expert").encode("utf-8-sig")
    )
    assert with_defaults(asked_settings("sevens", tmp_path / "odd.toml", {})) == with_defaults(
        asked_settings("sevens", clean, {})
    )


@pytest.mark.parametrize("players", ["3-6", " 3 \u2013 6", "3..6", [3, 4, 5, 6]])
def test_a_small_range_is_every_combination_that_can_be_played(players):
    tables = [{"players": players, "vary": {"teams": [False, True]}, "weight": 3}]
    mix = recipe_of(tables=tables).mix()
    met = {(rules.players, rules.option("teams")) for rules, _ in mix}
    assert met == {(3, False), (4, False), (4, True), (5, False), (6, False), (6, True)}
    assert sum(weight for _, weight in mix) == pytest.approx(3)


def test_the_seed_draws_from_a_large_range_and_meets_every_table_size():
    tables = [{"players": "3-8", "vary": {"hands": "1-100"}, "rules": {"start": "7D"}, "draws": 12}]
    first, again, other = (recipe_of("sevens", tables=tables, seed=n).mix() for n in (1, 1, 2))
    assert first == again != other
    assert collections.Counter(rules.players for rules, _ in first) == dict.fromkeys(range(3, 9), 2)
    assert {rules.option("start") for rules, _ in first} == {"7D"}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"tables": [{"players": "6-3"}]}, "must run upward"),
        ({"tables": [{"players": "3-9"}]}, "players"),
        ({"tables": [{"vary": {"stall_limit": "1-9999"}}]}, "200 numbers at most"),
        ({"tables": [{"vary": {"taems": [True]}}]}, "did you mean 'teams'"),
        ({"tables": [{"vary": {"next_turn": ["left", "aksed"]}}]}, "aksed"),
        ({"tables": [{"players": 5, "vary": {"teams": [True]}}]}, "teams"),
        ({"teacher_fade": [0.5, 0.2]}, "must start before"),
    ],
)
def test_a_faulty_recipe_is_refused_with_its_cause(settings, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        recipe_of(**settings)


def test_a_run_that_starts_from_a_stage_takes_its_encoding():
    recipe = recipe_of(init="Start", stages={"start": {"encoding": "events", "history_length": 40}})
    assert (recipe.encoding, recipe.history_length) == ("events", 40)


def test_players_given_over_a_config_set_its_tables_aside():
    assert asked_settings("sevens", "champion_sevens", {})["tables"]
    assert "tables" not in asked_settings("sevens", "champion_sevens", {"players": 5})


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_whole_rollouts_come_to_about_the_budget(threads):
    recipe = recipe_of(threads=threads)
    for steps in (int(1.37**power) for power in range(22, 60)):
        cut = recipe.fitted_to(steps)
        each = cut.games * cut.rollout_steps
        assert -steps % each <= 0.06 * steps, steps
    assert recipe.fitted_to(10**8) == recipe


@pytest.mark.parametrize("checks", [1, 4, 20, 50])
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_a_recorded_recipe_has_room_for_its_checks_and_is_not_fitted_again(threads, checks):
    for steps in (int(1.37**power) for power in range(10, 50)):
        used = recipe_of(threads=threads, checks=checks, steps=steps).as_run()
        assert used.as_run() == used
        assert used.checks == checks or (used.games, used.rollout_steps) == (8 * threads, 2)
        assert used.rollouts_in(steps) >= used.checks


def test_the_teachers_learning_rate_fades_with_it():
    settings = {"teacher": "champion", "teacher_fade": [0.25, 0.75], "learning_rate": 2}
    recipe = recipe_of(**settings, teacher_learning_rate=6)
    assert [recipe.learning_rate_at(progress) for progress in (0, 0.5, 0.75, 1)] == [6, 2, 0.5, 0]
    assert recipe_of(**settings).learning_rate_at(0.5) == 1


def test_a_teacher_fades_over_its_span():
    fading = recipe_of(teacher="champion", teacher_fade=[0.25, 0.75])
    assert [fading.distillation_weight(progress) for progress in (0, 0.25, 0.5, 0.75, 0.9)] == [
        1,
        1,
        0.5,
        0,
        0,
    ]
    assert recipe_of(teacher="champion").distillation_weight(0.99) == 1
    assert recipe_of().distillation_weight(0) == 0
