import pickle

import numpy as np
import onnx
import pytest
from helpers import ROOT, SAMPLES, TABLES, after, ask, stacked, variants, walk

from parlour import envs, evaluation, policies
from parlour.policies.policy_file import Metadata, PolicyFile, write_policy
from parlour.policies.search import SearchBot

SAMPLE = SAMPLES / "policy_v1.onnx"


@pytest.mark.parametrize(
    ("game", "floor"), [("happy_families", 0.98), ("sept_familles", 0.98), ("sevens", 0.515)]
)
def test_expert_beats_random(game, floor):
    assert (
        evaluation.evaluate(
            game, "expert", "random", deals=20_000 if game == "sevens" else 1000
        ).win_rate
        > floor
    )


def test_expert_takes_a_sure_card():
    game = stacked("happy_families", [["Mr Bun"], ["Mrs Bun"], ["Miss Bun"], ["Master Bun"]])
    game.play(ask(1, "Mrs Bun"))
    game.play(ask(3, "Miss Bun"))
    game.play(
        next(m for m in game.legal_moves() if m["card"] not in game.position(m["target"])["hand"])
    )
    advice = policies.load("expert", "happy_families").advise(game.position(2))
    chosen = [option["move"] for option in advice["probabilities"] if option["probability"]]
    assert ask(0, "Mrs Bun") in chosen
    assert all(move["card"] in game.position(move["target"])["hand"] for move in chosen)


def test_expert_asks_an_opponent_before_a_partner():
    game = envs.new_game("happy_families", 6, 0, teams=True, fishing_penalty=True)
    advice = policies.load("expert", "happy_families", 6).advise(game.position(game.seat))
    assert {
        (o["move"]["target"] - game.seat) % 6 for o in advice["probabilities"] if o["probability"]
    } == {1, 3, 5}


def test_scripted_sevens_follows_its_formulas():
    hand = ["8H", "KH", "6H", "5H", "4H", "3H", "2H", "AH", "AC", "2C", "3C", "4C", "5C"]
    position = {
        "game": "sevens",
        "dealer": 0,
        "seat": 1,
        "hand": hand,
        "events": [{"type": "play", "seat": 0, "card": "7H"}],
    }
    assert (
        policies.load("expert", "sevens").move(position)["card"] == "8H"
    )  # 2 * (5 - 1) against 0.
    assert (
        policies.load("novice", "sevens").advise(position)["probabilities"][0]["probability"] == 0.5
    )


def test_novice_asks_within_its_longest_family():
    game = stacked(
        "sept_familles", [["père Marin", "mère Marin", "fils Pompier"], [], []], hand_size=3
    )
    bot = policies.load("novice", "sept_familles", 3)
    assert {bot.move(game.position(0))["card"].split()[1] for _ in range(20)} == {"Marin"}


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_every_built_in_bot_plays_every_variant(game, players):
    for rules in variants(game, players, 4):
        for bot, against in (("champion", "novice"), ("expert", "random")):
            score = evaluation.evaluate(game, bot, against, players, deals=20, **rules.changed)
            assert (
                score.win_rate > score.par or rules.option("stall_limit") in (1, 5) or rules.sevens
            )
            assert score.games == 20 * (2 if rules.option("teams") else players)


@pytest.mark.parametrize(
    ("game", "floor"), [("happy_families", 0.55), ("sept_familles", 0.45), ("sevens", 0.265)]
)
def test_the_champion_beats_the_card_counter(game, floor):
    assert (
        evaluation.evaluate(game, "champion", deals=4000 if game == "sevens" else 500).win_rate
        > floor
    )


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_champion_was_made_by_its_recipe(game):
    from parlour.training.recipe import Recipe, asked_settings, with_defaults

    made = policies.load("champion", game).file.metadata.recipe
    recipe = with_defaults(asked_settings(game, ROOT / "configs" / f"champion_{game}.toml", {}))
    assert recipe == Recipe(**{key: made[key] for key in made.keys() - {"steps_trained"}})


def test_temperature_varies_and_weakens_play():
    game = envs.new_game("happy_families", seed=0)
    position = game.position(game.seat)
    cold, hot = (policies.load("champion", "happy_families", seed=0, temperature=t) for t in (0, 5))
    assert len({str(cold.move(position)) for _ in range(20)}) == 1
    assert len({str(hot.move(position)) for _ in range(20)}) > 5
    assert evaluation.evaluate("happy_families", hot, cold, deals=500).interval[1] < 0.25


def test_sampling_follows_the_probabilities():
    bot, game = (
        policies.load("champion", "happy_families", seed=0, temperature=2),
        after(5, "happy_families"),
    )
    seen = game.observe(game.seat, envs.layout_of(game.rules))
    actions = bot.act(*(np.tile(part, (4000, 1)) for part in seen.values()))
    chances = [
        option["probability"] for option in bot.advise(game.position(game.seat))["probabilities"]
    ]
    np.testing.assert_allclose(
        np.bincount(actions, minlength=132)[seen["action_mask"] == 1] / 4000, chances, atol=0.025
    )


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_seed_fixes_the_move_of_search_which_sometimes_overrules_its_policy(game):
    # The Sevens champion is overruled too seldom for a quick test.
    champion, overruled = policies.load(SAMPLE if game == "sevens" else "champion", game), 0
    search, again = (SearchBot(champion, seed=1, playouts=400) for _ in range(2))
    for seed in range(40):
        for played in walk(search.rules, seed, champion):
            if not played.over and played.seat == 0:
                position = played.position(0)
                if (move := search.move(position)) != champion.move(position):
                    assert move == again.move(position)
                    assert move in played.legal_moves()
                    overruled += 1
        if overruled:
            return
    pytest.fail("search never differed from the champion")


@pytest.mark.parametrize("name", ["expert", "champion", "search", SAMPLE])
def test_bots_survive_pickling(name):
    bot, game = policies.load(name, "sevens", seed=0), after(9, "sevens")
    assert pickle.loads(pickle.dumps(bot)).advise(game.position(game.seat)) == bot.advise(
        game.position(game.seat)
    )


def test_a_version_1_policy_file_plays_and_knows_its_game():
    assert (
        evaluation.evaluate("sevens", policies.load(SAMPLE), "random", deals=300).interval[0] > 0.4
    )


def altered(path, change):
    model = onnx.load(SAMPLE)
    notes = PolicyFile.read(SAMPLE).metadata
    write_policy(path, model, change(model, notes) or notes)


def point_outside(model, _notes):
    weight = model.graph.initializer[0]
    onnx.external_data_helper.set_external_data(weight, "secret.bin")
    weight.ClearField("raw_data")


def poison(model, _notes):
    weight = next(
        tensor for tensor in model.graph.initializer if tensor.name == "network.half_out.bias"
    )
    weight.raw_data = np.full(weight.dims, np.nan, np.float32).tobytes()


def grow_past_the_limit(path):
    with path.open("wb") as file:
        file.truncate(200_000_001)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_bytes(b""), "no Parlour metadata"),
        (lambda path: path.write_bytes(SAMPLE.read_bytes()[:9000]), "cut short"),
        (lambda path: path.write_bytes(pickle.dumps({"a": 1})), "not ONNX"),
        (grow_past_the_limit, "200 MB"),
        (lambda path: altered(path, point_outside), "refers to other files"),
        (lambda path: altered(path, poison), "not numbers"),
        (
            lambda path: altered(
                path, lambda _, notes: notes.model_copy(update={"encoding_version": 9})
            ),
            "version 9 of the encoding",
        ),
        (
            lambda path: altered(
                path, lambda _, notes: notes.model_copy(update={"encoding": "hand"})
            ),
            "cannot run",
        ),
        (
            lambda path: altered(
                path, lambda _, notes: Metadata.model_construct(**dict(notes) | {"version": 2})
            ),
            "cannot read: version",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_a_bad_policy_file_is_refused(tmp_path, make, reason):
    make(tmp_path / "bad.onnx")
    with pytest.raises(envs.ParlourError, match=reason):
        policies.load(tmp_path / "bad.onnx", "sevens")


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"game": "happy_families"}, "is for 'sevens'"),
        ({"game": "sevens", "players": 5}, "is for 4 players"),
        ({"game": "sevens", "start": "domino"}, "'start'"),
    ],
)
def test_a_policy_for_another_table_is_refused(table, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        policies.load(SAMPLE, **table)
    game = envs.new_game(**table, seed=0)
    with pytest.raises(envs.ParlourError, match=reason):
        policies.load(SAMPLE).move(game.position(game.seat))
