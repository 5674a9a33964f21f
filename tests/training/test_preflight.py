"""What would fail, or have no effect, is refused before any training."""

import pytest
import torch
from small_runs import SAMPLE, TINY, train

from parlour import envs, training
from parlour.training.layers import asked_settings, with_defaults
from parlour.training.preflight import check_recipe

MASKABLE, EVENTS = {"algo": "maskable-ppo"}, {"encoding": "events"}
HAND = envs.layout_of(envs.Rules.of("sevens"), "hand")


class WithValue(torch.nn.Linear):
    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs[:, 1:], outputs[:, 0]


def own():
    return {"network": WithValue(HAND.width, 53), "encoding": "hand"}


@pytest.mark.parametrize(
    ("key", "value", "beside"),
    [
        ("belief_weight", 3, own()),
        ("win_chance_games", 10, own()),
        ("width", 16, own()),
        ("belief_weight", 1, {}),
        ("belief_weight", 3, MASKABLE | EVENTS),
        ("damaged_histories", 0.1, MASKABLE | EVENTS),
        ("damaged_histories", 0.1, {"encoding": "history"}),
        ("teacher", "expert", MASKABLE),
        ("tables", [{"players": 4}], MASKABLE),
        ("alone", 0.5, MASKABLE),
        ("alone", False, MASKABLE),
        ("alone", True, {}),
        ("teacher_fade", [0.2, 0.5], {}),
        ("teacher_learning_rate", 0.01, {}),
        ("entropy", 0.1, {"teacher": "expert"}),
        ("learning_rate", 0.1, {"teacher": "expert", "teacher_learning_rate": 0.01}),
        ("history_length", 16, {}),
        ("width", 16, {"init": SAMPLE}),
        ("width", 16, {"init": "a", "stages": {"a": {"width": 8}}}),
        ("rules", {"start": "domino"}, {"tables": [{"players": "3-4"}]}),
        ("tables", [{"rules": {"hands": 3}, "vary": {"hands": [1, 2]}}], {}),
        ("players", 3, {"tables": [{"vary": {"hands": [1, 2]}}]}),
    ],
)
def test_a_key_with_no_effect_is_refused_by_name(tmp_path, key, value, beside):
    with pytest.raises(envs.ParlourError, match=f"^recipe: {key} "):
        train(tmp_path / "run", **{key: value}, **beside)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"belief_weight": 0, "damaged_histories": 0, "alone": True} | MASKABLE,
        {"init": SAMPLE, "width": 8},
        {"rules": {"hands": 2}, "players": 3, "tables": [{"players": 3, "rules": {"hands": 2}}]},
        {"teacher": "expert", "teacher_fade": [0.1, 0.2], "entropy": 0.1} | EVENTS,
        {"init": "a", "stages": {"a": {"width": 8, "teacher": "expert"}}},
    ],
)
def test_what_a_checked_recipe_states_is_accepted_again(settings):
    recipe = check_recipe(with_defaults(asked_settings("sevens", None, settings)))
    stated = recipe.model_dump(mode="json", exclude_unset=True)
    again = check_recipe(with_defaults(asked_settings("sevens", None, stated)))
    assert again.model_dump(mode="json", exclude_unset=True) == stated
    assert {"seed", "learning_rate", "games"} <= stated.keys()


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"opponents": {"rivl": 1}}, r"'rivl' \(the stages before it are start, rival\).*'rival'"),
        ({"teacher": "champoin"}, "did you mean 'champion'"),
        ({"teacher": "missing.onnx"}, "No such file"),
        ({"init": "missing.onnx"}, "No such file"),
        ({"init": "start"} | EVENTS, "init has the encoding knowledge"),
        ({"opponents": {"nowhere:Bot": 1}}, "cannot load"),
        ({"opponents": {"rival": 1}, "players": 5}, "stage 'rival' is for 4 players"),
        ({"teacher": "rival", "rules": {"start": "domino"}}, "stage 'rival' was made for"),
        ({"network": torch.nn.Linear(3, 52)}, "the network must"),
        ({"stages": {"a": {"opponents": {"b": 1}}, "b": {}}}, "stage 'a': unknown policy 'b'"),
        ({"stages": {"a": {}, "b": {"belief_weight": 1}}}, "stage 'b': recipe: belief_weight"),
        ({"stages": ["a"]}, "stages must be a table"),
        ({"stages": {str(number): {} for number in range(17)}}, "at most 16"),
        ({"stages": {"a": 3}}, "stage 'a': it must be a table"),
        ({"stages": {"a": {"stages": {"b": {}}}}}, "no stages of its own"),
        ({"stages": {"a": {"step": 1}}}, "stage 'a': unknown key 'step'"),
        ({"stages": {"a": {"steps": -1}}}, "stage 'a': recipe: steps"),
        (
            {"stages": {"a": {"game": "happy_families"}}},
            "stage 'a': the recipe is for happy_families",
        ),
        ({"stages": {"Expert": {}}}, "a name of its own"),
        ({"stages": {"a": {}, "A": {}}}, "a name of its own"),
        ({"stages": {"..": {}}}, "a name of its own"),
    ],
)
def test_a_fault_is_found_before_any_stage_is_trained(tmp_path, settings, complaint):
    with pytest.raises(envs.ParlourError, match=complaint):
        train(tmp_path / "run", **{"stages": {"start": TINY, "rival": TINY}} | settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("opponents = { exprt = 1 }", "did you mean 'expert'"),
        ("tables = [{ players = 3 }]", "its policy is for 3 players"),
    ],
)
def test_a_sweeps_last_recipe_is_checked_before_its_first_is_trained(tmp_path, text, complaint):
    (tmp_path / "last.toml").write_text(text)
    with pytest.raises(envs.ParlourError, match=f"'last': .*{complaint}"):
        training.sweep("sevens", [None, tmp_path / "last.toml"], out=tmp_path / "run", **TINY)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("job", "complaint"),
    [
        (lambda: training.sweep("sevens", seed=3), "takes seeds"),
        (lambda: training.exploit("sevens", "expert", opponents={"self": 1}), "no opponents"),
        (lambda: training.exploit("sevens", "expert", overwrite=True), "overwrite needs out"),
        (lambda: training.exploit("sevens", "expert", deals=0), "deals must be"),
    ],
)
def test_sweeps_and_exploits_refuse_what_they_would_ignore(job, complaint):
    with pytest.raises(envs.ParlourError, match=complaint):
        job()


def test_an_exact_answer_takes_no_flag_of_training(cli):
    assert "no --seed" in cli("exploit", "sevens", "expert", "--exact", "--seed", 3).err
