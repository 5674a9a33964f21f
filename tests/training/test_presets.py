"""Recipes resolve as they did at bb8ccf5, and say where each value came from."""

import json
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import ROOT

from parlour import envs, policies
from parlour.training import layers
from parlour.training.layers import asked_settings, presets, with_defaults
from parlour.training.population import members_of
from parlour.training.preflight import check_recipe
from parlour.training.recipe import Population, Recipe

# Recorded at bb8ccf5. `cases` maps "network encoding index-into-changes" to the calls that gave it.
RELEASED = json.loads(Path(__file__).with_name("recipes_bb8ccf5.json").read_text())
SHIPPED = [
    (game, path.stem)
    for path in sorted((ROOT / "configs").glob("*.toml"))
    if path.stem.startswith(("champion", "grandmaster", "rival"))
    for game in [game for game in envs.GAMES if game in path.stem] or envs.GAMES
]
MEMBER_SETTINGS = {"population": {"seed_settings", "exploiter_settings"}}
REFERENCE = (ROOT / "docs/reference/recipes.md").read_text(encoding="utf-8")


def resolved(game, config=None, **flags):
    return with_defaults(asked_settings(game, config, flags))


def dry_run(cli, *arguments):
    done = cli("train", *arguments, "--dry-run")
    assert (done.code, done.err) == (0, "")
    return tomllib.loads(done.out), {line.split(" = ")[0]: line for line in done.out.splitlines()}


def test_every_game_network_encoding_and_algorithm_resolves_as_it_did():
    for result, calls in RELEASED["cases"].items():
        network, encoding, index = result.split()
        for call in calls:
            game, *words = call.split()
            values = [{"None": None, "False": None, "True": True}.get(word, word) for word in words]
            flags = dict(zip(("network", "encoding", "algo", "canonical"), values, strict=True))
            own = flags["network"] == "MODULE"
            asked = asked_settings(game, None, flags | ({"network": None} if own else {}))
            now = with_defaults(asked, own_network=own).model_dump(
                mode="json", exclude=MEMBER_SETTINGS
            )
            then = RELEASED["base"] | RELEASED["changes"][int(index)]
            then |= {"game": game, "network": network, "encoding": encoding, "algo": flags["algo"]}
            then["canonical"] = bool(flags["canonical"])
            assert {key: now[key] for key in then} == then, call


@pytest.mark.parametrize("encoding", ["knowledge", "events"])
def test_sevens_counting_gives_any_network_the_counting_networks_settings_as_it_did(encoding):
    call = f"sevens counting {encoding} ppo False"
    (result,) = (result for result, calls in RELEASED["cases"].items() if call in calls)
    then = RELEASED["base"] | RELEASED["changes"][int(result.split()[2])]
    recipe = resolved("sevens", "sevens_counting", network="mlp", encoding=encoding)
    now = recipe.model_dump(mode="json", exclude=MEMBER_SETTINGS)
    assert {key: now[key] for key in then} == then | {"network": "mlp", "encoding": encoding}


def in_use(game, config):
    """Every value that the run and its inner runs use. The first stage stands in for a file."""
    flags = {"init": "champion"} if config == "champion_happy_families" else {}
    recipe = check_recipe(resolved(game, config, **flags))
    members = [
        member
        for part in recipe.parts
        for stage in members_of(part, SimpleNamespace(sizes=1))
        for member in stage.values()
    ]
    return recipe, members


@pytest.mark.parametrize(("game", "config"), SHIPPED)
def test_no_default_can_alter_a_shipped_recipe(game, config, monkeypatch):
    recipe, members = in_use(game, config)
    for part in recipe.parts:
        unstated = {key for key in part.model_fields_set if part.source_of(key) != "given"}
        assert {key for key in unstated if getattr(part, key)} <= {"version"}
        assert all("draws" in entry.model_fields_set for entry in part.tables if entry.vary)
        assert not part.population or {"budget", "share"} <= part.population.model_fields_set
    other = {"clip": 0.9, "games": 99, "gae_lambda": 0.1, "score_reward": 7, "width": 32}
    selection, known = presets()
    monkeypatch.setattr(layers, "presets", lambda: (selection, dict.fromkeys(known, other)))
    again, changed = in_use(game, config)
    assert again.stated() == recipe.stated()
    for before, after in zip(members, changed, strict=True):
        unused = {"width"} if before.init else {"damaged_histories"}
        assert after.model_dump(exclude=unused) == before.model_dump(exclude=unused)


@pytest.mark.parametrize(("game", "config"), [one for one in SHIPPED if "start" not in one[1]])
def test_a_shipped_network_was_made_with_the_settings_of_its_recipe(game, config):
    kind, name = config.split("_", 1)
    made = policies.load(f"{name}-v1" if kind == "rival" else kind, game).file.metadata.recipe
    recipe = resolved(game, config)
    if kind == "rival":
        steps = {"sept_familles": recipe.steps // 2, "sevens": 1_500_000}.get(game, recipe.steps)
        recipe = resolved(game, config, steps=steps)
    stored = Recipe(**{key: made[key] for key in made.keys() - {"steps_trained"}})
    # A file does not state the keys that had no effect.
    unused = MEMBER_SETTINGS | dict.fromkeys(
        {"width", "history_length", "alone"} - made.keys(), True
    )
    unused = unused | {"stages": {"__all__": unused}}
    assert recipe.model_dump(exclude=unused) == stored.model_dump(exclude=unused)


def test_a_dry_run_names_the_source_of_each_value_and_writes_nothing(cli, tmp_path):
    (tmp_path / "mine.toml").write_text("clip = 0.3\nlearning_rate = 0.5\n[population]\nseeds = 1")
    flags = "--config mine.toml --set Learning-Rate=1e-3 --set population.share=0.2 --network gru"
    values, lines = dry_run(cli, "sept_familles", *flags.split(), "--set", "opponents={past=1}")
    assert (values["learning_rate"], values["opponents"]) == (0.001, {"past": 1})
    assert (values["population"]["seeds"], values["population"]["share"]) == (1, 0.2)
    assert lines["learning_rate"].endswith("# argument")
    assert lines["clip"].endswith("# config mine.toml")
    assert lines["entropy"].endswith("# preset sept_familles_generic")
    assert lines["encoding"].endswith("# follows network")
    assert lines["seed"].endswith("# default")
    assert "no effect" in lines["# teacher_fade"]
    assert [key for key in Recipe.model_fields if key not in str([*lines])] == ["stages"]
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--config", "grandmaster_happy_families"],
        [
            "--steps",
            30_000,
            "--set",
            "checks=7",
            "--rule",
            "hand_size=null",
            "--algo",
            "maskable-ppo",
        ],
        ["--rule", 'families=["Bün \\"x\\"", "a#b", "null", "d"]', "--teacher", "expert"],
        ["--set", 'tables=[{vary={hand_size=["null", 3]}}]', "--set", "optimizer=Adam"],
    ],
)
def test_a_dry_run_can_be_read_back(cli, tmp_path, flags):
    first = cli("train", "happy_families", *flags, "--dry-run")
    assert not first.code, first.err
    (tmp_path / "again.toml").write_text(first.out, encoding="utf-8")
    assert dry_run(cli, "happy_families", "--config", "again.toml")[0] == tomllib.loads(first.out)


@pytest.mark.parametrize("network", ["counting", "gru"])
def test_the_gpu_preset_gives_way_to_a_network_that_takes_no_canonical_order(network):
    assert not check_recipe(resolved("sevens", "gpu", network=network, device="cpu")).canonical


def test_a_preset_can_be_named_in_a_file_or_in_place_of_one(cli, tmp_path):
    (tmp_path / "mine.toml").write_text('preset = "Sevens generic"')
    for config in ("mine.toml", "sevens_generic"):
        values, lines = dry_run(cli, "sevens", "--config", config)
        assert (values["network"], values["win_reward"]) == ("counting", 0)
        assert lines["games"].endswith("# preset sevens_generic")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--set lerning_rate=1", "did you mean 'learning_rate'"),
        ("--set learning_rate", "KEY=VALUE"),
        ("--set learning_rate=fast", "learning_rate"),
        ("--set out=elsewhere", "unknown key 'out'"),
        ("--set game=sept_familles", "is for sept_familles"),
        ("--set seed=1 --seed 2", "given twice"),
        ("--set clip=1 --set Clip=2", "given twice"),
        ("--set opponents.past=1", "give the whole of 'opponents'"),
        ("--set preset=sevens_generc", "did you mean 'sevens_generic'"),
        ("--config maskable_ppo", "unknown config 'maskable_ppo'"),
        ("--set teacher=3", "not a bot"),
    ],
)
def test_a_faulty_setting_is_refused_in_one_line(cli, flags, reason):
    done = cli("train", "sevens", "--dry-run", *flags.split())
    assert done.code
    assert reason in done.err and "\n" not in done.err


def test_the_reference_lists_every_default_and_every_preset():
    rows = [line.split(" | ") for line in REFERENCE.splitlines() if line.startswith("| `")]
    listed = {row[0].strip("|` "): row[1] for row in reversed(rows)}
    for key, field in (Recipe.model_fields | Population.model_fields).items():
        if key not in ("game", "population"):
            text = listed[key]
            value = None if text == "none" else tomllib.loads("x = " + text.strip("`"))["x"]
            assert value == json.loads(json.dumps(field.default)), key
    assert [name for name in presets()[1] if f"`{name}`" not in REFERENCE] == []
