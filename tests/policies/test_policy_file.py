import pickle

import graphs
import numpy as np
import onnx
import pytest
from helpers import SAMPLES, after

from parlour import envs, evaluation, policies
from parlour.core.version import __version__
from parlour.policies import graph
from parlour.policies.policy_file import Metadata, PolicyFile, write_policy

SAMPLE = SAMPLES / "policy_v1.onnx"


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
                path, lambda _, notes: Metadata.model_construct(**dict(notes) | {"version": 4})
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
        ({"game": "sevens", "suits": 3}, "deck of 4 x 13"),
        ({"game": "sevens", "scoring": "pips"}, "not made for scoring"),
    ],
)
def test_a_policy_for_another_table_is_refused(table, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        policies.load(SAMPLE, **table)
    game = envs.new_game(**table, seed=0)
    with pytest.raises(envs.ParlourError, match=reason):
        policies.load(SAMPLE).move(game.position(game.seat))


@pytest.mark.parametrize(("start", "turns"), [(2**62, 0), (0, 2**50)], ids=["at once", "later"])
def test_a_loop_that_never_ends_is_stopped(tmp_path, monkeypatch, start, turns):
    monkeypatch.setattr(graph, "MOST_SECONDS", 0.2)
    rules, numbers = envs.Rules.of("sevens"), {"START": start, "TURNS": turns}
    path = graphs.write_graph(tmp_path / "loop.onnx", graphs.LOOPING, rules, numbers)
    with pytest.raises(envs.ParlourError, match="has a loop that ran for over"):
        evaluation.evaluate("sevens", path, deals=1)


def test_a_loop_that_ends_is_played(tmp_path):
    rules, numbers = envs.Rules.of("sevens"), {"START": 2, "TURNS": 1}
    path = graphs.write_graph(tmp_path / "loop.onnx", graphs.LOOPING, rules, numbers)
    assert evaluation.evaluate("sevens", path, deals=1).games == 4


SHORT_DECK = {"suits": 2, "ranks": list("A2345"), "start": "3H"}


def test_a_version_2_policy_file_plays_any_deck_as_it_did():
    bot = policies.load(SAMPLES / "policy_v2.onnx")
    rates = [
        evaluation.evaluate("sevens", bot, "novice", deals=25, **deck).win_rate
        for deck in ({}, SHORT_DECK)
    ]
    assert rates == pytest.approx([0.13, 0.24])
    game = after(3, "sevens", **SHORT_DECK)
    assert bot.move(game.position(game.seat)) in game.legal_moves()
    with pytest.raises(envs.ParlourError, match="was made for 'start'"):
        policies.load(SAMPLES / "policy_v2.onnx", start="5D")


def test_a_policy_file_names_its_decks_and_its_release(tmp_path):
    rules = envs.Rules.of("happy_families", families=5)
    path = graphs.remembering(tmp_path / "bot.onnx", rules)
    metadata = policies.load(path, families=list("ABCDE")).file.metadata
    assert (metadata.version, metadata.decks, metadata.parlour) == (2, [(5, 4)], __version__)
    with pytest.raises(envs.ParlourError, match="is for a deck of 5 x 4 cards, not 4 x 5"):
        policies.load(path, families=4, roles=5)
