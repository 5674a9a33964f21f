import collections
import itertools
import pickle
import random
import runpy
import sys

import numpy as np
import pytest
from helpers import ROOT

from parlour import envs
from parlour.envs import make_openspiel

pyspiel = pytest.importorskip("pyspiel")  # The other frameworks' own environment lacks it.

TINY = {"players": 2, "suits": 2, "ranks": list("A23"), "start": "2H"}
PILE = {"players": 2, "families": 3, "roles": 2, "hand_size": 1}
TABLES = [
    ("sevens", {}),
    ("sevens", TINY | {"players": 3, "hands": 3, "scoring": "pips", "start": "domino"}),
    ("happy_families", {"families": ["(a, b)", "c=d", "é"], "teams": True}),
    ("happy_families", {"players": 2, "families": 2, "roles": 2, "tiebreak": "replay"}),
    (
        "sept_familles",
        {"players": 3, "families": 4, "roles": 3, "hand_size": 2, "lucky_draw": True},
    ),
    ("sept_familles", PILE | {"families": 4, "tiebreak": "replay", "encoding": "history"}),
]


def random_states(game, seed):
    state, chance = game.new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        yield state
        state = state.child(chance.choice(state.legal_actions()))
    yield state


def recalling_views(game):
    tensor = game.get_type().provides_information_state_tensor
    return ["information_state_string", *["information_state_tensor"] * tensor]


def after_the_deal(state, chance=1.0):
    if not state.is_chance_node():
        yield state, chance
        return
    for card, share in state.chance_outcomes():
        yield from after_the_deal(state.child(card), chance * share)


@pytest.mark.parametrize(("name", "table"), TABLES)
def test_it_passes_openspiels_own_test(name, table):
    pyspiel.random_sim_test(make_openspiel(name, **table), 2, serialize=True, verbose=False)


def test_it_loads_by_name_and_survives_pickling():
    game = make_openspiel("sevens", **TINY)
    state = list(random_states(game, 0))[-2]
    assert (
        pyspiel.load_game(str(game)).rules == pickle.loads(pickle.dumps(game)).rules == game.rules
    )
    assert str(pickle.loads(pickle.dumps(state))) == str(state)
    assert pyspiel.load_game("parlour_sept_familles(players=3)").num_distinct_actions() == 84


@pytest.mark.parametrize(
    ("name", "table", "deals"),
    [("sevens", TINY, 20), ("sevens", TINY | {"players": 4}, 180), ("sept_familles", PILE, 720)],
)
def test_every_deal_comes_once_and_is_as_likely(name, table, deals):
    states, chances = zip(
        *after_the_deal(make_openspiel(name, **table).new_initial_state()), strict=True
    )
    assert len({str(state.node.game.first_deal) for state in states}) == len(states) == deals
    assert chances == pytest.approx([1 / deals] * deals)


def test_chance_deals_each_hand_of_a_match_and_the_totals_carry_over():
    game = make_openspiel("sevens", **TINY, hands=2)
    for seed in range(5):
        states = list(random_states(game, seed))
        between = next(state for state in states if state.node.hand)
        seconds = [state.position(0) for state, _ in after_the_deal(between)]
        played = sum(state.node.hand == 0 and not state.is_chance_node() for state in states)
        assert len({str(position["hand"]) for position in seconds}) == 20
        assert {(p["dealer"], p["hands_played"], sum(p["totals"])) for p in seconds} == {
            (0, 1, 6 - played)
        }


@pytest.mark.parametrize(("name", "table"), TABLES[:3] + TABLES[4:])
def test_a_resampled_state_looks_the_same_to_its_seat_alone(name, table):
    game, chance, differed = make_openspiel(name, **table), random.Random(0), False
    for seed in range(3):
        for state in list(random_states(game, seed))[:: 1 if table else 9][:60]:
            seat = chance.randrange(game.num_players())
            other = state.resample_from_infostate(seat, chance.random)
            for view in ("observation_string", "observation_tensor", *recalling_views(game)):
                assert getattr(other, view)(seat) == getattr(state, view)(seat)
            differed |= not state.is_chance_node() and other.history() != state.history()
    assert differed


def test_resampling_draws_the_deals_that_fit_evenly():
    game, chance = make_openspiel("sevens", **TINY | {"players": 3}), random.Random(0)
    states = [state for state, _ in after_the_deal(game.new_initial_state())]
    seen = states[0].information_state_string(0)
    fitting = {state.history_str() for state in states if state.information_state_string(0) == seen}
    drawn = collections.Counter(
        states[0].resample_from_infostate(0, chance.random).history_str() for _ in range(900)
    )
    assert drawn.keys() == fitting
    assert np.array(list(drawn.values())) / 900 == pytest.approx(1 / len(fitting), abs=0.04)


def test_an_information_state_tensor_tells_apart_what_its_string_does():
    game = make_openspiel("sept_familles", **PILE, stall_limit=9)
    pairs = {
        (state.information_state_string(), tuple(state.information_state_tensor()))
        for seed in range(200)
        for state in random_states(game, seed)
        if state.is_player_node()
    }
    assert len(pairs) == len(dict(pairs)) == len({tensor for _, tensor in pairs}) > 50


@pytest.mark.parametrize(
    ("name", "table", "has_tensor"),
    [
        ("sevens", TINY | {"history_length": 1}, True),
        ("sevens", TINY | {"hands": 2}, False),
        ("sevens", TINY | {"hands": 3, "scoring": "pips", "players": 3}, False),
        ("sept_familles", PILE | {"stall_limit": 3, "history_length": 2}, True),
        ("sept_familles", PILE, False),
        ("happy_families", PILE | {"families": 2, "tiebreak": "replay"}, False),
    ],
)
def test_an_information_state_tells_all_that_came_before_it(name, table, has_tensor):
    game, pasts = make_openspiel(name, **table), collections.defaultdict(set)
    assert game.get_type().provides_information_state_tensor == has_tensor
    for seed, view in itertools.product(range(60), recalling_views(game)):
        past = ()
        for state in random_states(game, seed):
            pasts[str(getattr(state, view)(0))].add(past)
            if state.is_player_node():
                past += (state.observation_string(0),)
    assert {len(found) for found in pasts.values()} == {1}


def test_a_tensor_that_could_not_recall_a_whole_game_is_refused():
    with pytest.raises(envs.ParlourError, match="no tensor can recall"):
        make_openspiel("sevens", hands=2).new_initial_state().information_state_tensor(0)
    with pytest.raises(envs.ParlourError, match="history_length has no effect"):
        make_openspiel("sevens", hands=2, history_length=9)


@pytest.mark.parametrize("hands", [1, 2])
def test_openspiel_writes_a_playthrough(hands):
    from open_spiel.python.algorithms.generate_playthrough import playthrough

    name = str(make_openspiel("sevens", **TINY, hands=hands))
    assert "IsTerminal() = True" in playthrough(name, None, seed=0)


def test_a_card_that_chance_cannot_deal_is_refused():
    state = make_openspiel("sevens", **TINY).new_initial_state().child(1)
    with pytest.raises(envs.IllegalMove):
        state.apply_action(1)


def test_the_ismcts_example_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", "1"])
    runpy.run_path(ROOT / "examples" / "openspiel_ismcts.py")
    assert "of 1 games" in capsys.readouterr().out
