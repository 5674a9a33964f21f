"""What every game must do, at random tables. `tricks` is registered for this file alone."""

import random

import gymnasium
import numpy as np
import own_games
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import walk
from pettingzoo.test import api_test

from parlour import envs, evaluation, policies
from parlour.envs import kit
from parlour.envs.spec.layout import legal_mask, resized
from parlour.scripts.checks import soak

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KINDS = {"ask": 1, "draw": 3, "family": 5, "foul": 6, "play": 7, "pass": 8, "throw": 13}


@pytest.fixture(scope="module", params=[*envs.GAMES, "tricks"])
def name(request):
    if request.param != "tricks":
        yield request.param
        return
    with own_games.registered("tricks"):
        yield request.param


def tables(name, count):
    chance = random.Random(f"{name} {count}")
    return enumerate(
        [envs.Rules.of(name), *(soak.random_rules(chance, name) for _ in range(count))]
    )


def moments(rules, seed, every=7):
    """A game near its start, then now and again, and at its end."""
    for move, game in enumerate(walk(rules, seed, limit=400)):
        if move < 3 or move % every == 0 or game.over:
            yield game, move % rules.players


def layouts(rules):
    return [envs.layout_of(rules, encoding) for encoding in envs.ENCODINGS]


def test_the_checks_for_users_pass(name):
    for players in (2, 5):
        kit.check_game(name, players, games=4)


def test_invariants_hold_in_random_games(name):
    assert soak.soak(8000, games_a_table=20, game=name) > 8000


@pytest.mark.parametrize("encoding", envs.ENCODINGS)
def test_a_batch_plays_the_same_games_as_single_games_and_writes_every_number(name, encoding):
    for _, rules in tables(name, 8):
        batch = envs.Batch(rules, 3, 0, encoding, redeal=False, keep_events=True)
        step, games = batch.reset(deals=[7, 8, 9]), [envs.Game(rules, seed) for seed in (7, 8, 9)]
        returns, playable = np.zeros((3, rules.players)), ~step.done
        while not step.done.all():
            actions, live = batch.random_actions(), ~step.done
            masks = legal_mask(batch.layout, step.observation)
            assert np.array_equal(masks[live], step.action_mask[live])
            for row in np.flatnonzero(live):
                single = games[row]
                seen = single.observe(single.seat, batch.layout)
                assert step.seat[row] == single.seat
                assert np.array_equal(step.observation[row], seen["observation"])
                assert np.array_equal(step.action_mask[row], seen["action_mask"])
                single.step(actions[row])
            step.observation[:] = np.nan
            step = batch.step(actions)
            returns += step.rewards
        assert batch.positions(seats=1) == [single.position(1) for single in games]
        assert np.array_equal(batch.state(), [single.state() for single in games])
        for row, single in enumerate(games):
            assert (step.scores[row].tolist(), step.stalled[row]) == (single.scores, single.stalled)
            assert np.flatnonzero(step.winners[row]).tolist() == single.winners
            won = step.winners[row] / len(single.winners) - 1 / rules.players
            np.testing.assert_allclose(returns[row], won * playable[row], atol=1e-6)


def test_every_position_is_accepted_and_gives_the_envs_observation(name):
    for seed, rules in tables(name, 50):
        for game, other in moments(rules, seed):
            for seat in {game.seat or 0, other}:
                view = envs.read_position(game.position(seat))
                for layout in layouts(rules):
                    seen = game.observe(seat, layout)
                    assert np.array_equal(view.observe(layout), seen["observation"])
                    assert (
                        0 <= seen["observation"].min() <= seen["observation"].max() <= layout.high
                    )
                assert np.array_equal(view.mask, seen["action_mask"])
                assert view.mask.any() == (seat == game.seat)


def test_a_layout_can_be_worked_out_for_another_deck(name):
    usual = envs.Rules.of(name)
    for _, rules in tables(name, 5):
        for ours, theirs in zip(layouts(usual), layouts(rules), strict=True):
            found = resized(ours, *rules.deck.shape)
            assert (found.table, found.seat) == (theirs.table, theirs.seat)


def test_events_are_numbered_newest_first_from_the_observers_seat(name):
    for seed, rules in tables(name, 10):
        layout, deck = envs.layout_of(rules, "events", 20), rules.deck
        for game, seat in moments(rules, seed):
            rows, asked = [], None
            for event in game.position(seat)["events"]:
                lucky = rules.option("lucky_draw") and asked == event.get("card", "unseen")
                kind = KINDS[event["type"]] + (
                    event.get("given") is False or bool(event["type"] == "draw" and lucky)
                )
                seats = [
                    1 + (event[key] - seat) % rules.players if key in event else 0
                    for key in ("seat", "target")
                ]
                named = [deck.card(event["card"])] if "card" in event else []
                named += [deck.family(event["family"])] if "family" in event else []
                rows.insert(0, [kind, *seats, 1 + [*named, -1][0]])
                asked = event["card"] if event.get("given") is False else None
            seen = layout.split(game.observe(seat, layout)["observation"])["events"]
            assert seen.reshape(20, 4).tolist() == (rows + [[0] * 4] * 20)[:20]


def test_shuffling_unseen_cards_changes_nothing_that_a_seat_gets(name):
    differing = 0
    for seed, rules in tables(name, 25):
        for game, seat in moments(rules, seed, every=23):
            if game.over or game.scene().hand_number > 1:
                break
            twin = envs.read_position(game.position(seat)).sample_deals(1, seed).game(0)
            assert twin.moves == game.moves
            assert twin.position(seat) == game.position(seat)
            assert twin.scene(seat) == game.scene(seat)
            for layout in layouts(rules):
                np.testing.assert_equal(twin.observe(seat, layout), game.observe(seat, layout))
            for other in range(rules.players):
                alike = twin.position(other) == game.position(other)
                assert (twin.information_state(other) == game.information_state(other)) == alike
                differing += not alike
    assert differing > 50


def test_a_loaded_deal_keeps_its_history_and_goes_on_as_its_game_does(name):
    for seed, rules in tables(name, 8):
        for game, _ in moments(rules, seed, every=31):
            if game.over:
                break
            view = envs.read_position(game.position(game.seat))
            deals = view.sample_deals(2, seed)
            for encoding in ("history", "events"):
                batch = envs.Batch(rules, 4, 0, encoding, redeal=False)
                step, twin = batch.load(np.tile(deals.games, 2)), deals.game(1)
                assert (step.observation == view.observe(batch.layout)).all()
                for seat in range(rules.players):
                    ours = batch.observe([3], batch.layout, seat)[0][0]
                    assert np.array_equal(ours, twin.observe(seat, batch.layout)["observation"])
            assert twin.legal_moves() == game.legal_moves()


def test_moves_and_actions_are_each_others_inverse(name):
    for _, rules in tables(name, 5):
        moves = [rules.move_of(action, 1) for action in range(rules.actions)]
        assert [rules.action_of(move, 1) for move in moves] == list(range(rules.actions))


def test_a_record_replays_and_a_game_is_drawn(name, tmp_path):
    for seed, rules in tables(name, 4):
        *_, game = walk(rules, seed, limit=60)
        envs.save_record(game, tmp_path / "game.json")
        again = envs.load_record(tmp_path / "game.json")
        assert (again.events(), again.render()) == (game.events(), game.render())
        assert game.render(mode="rgb_array").shape == envs.Game(rules).render(0, "rgb_array").shape


def test_the_frameworks_and_a_bot_take_it(name):
    for _, rules in tables(name, 2):
        table = {"players": rules.players, **rules.changed}
        api_test(envs.make(name, **table), num_cycles=30)
        score = evaluation.evaluate(name, "random", "random", deals=10, **table)
        assert score.games == 10 * rules.sides
    check_env(gymnasium.make(rules.spec.env_id, opponents="random").unwrapped)
    game = envs.new_game(name, seed=0)
    assert policies.load("random", name).move(game.position(game.seat)) in game.legal_moves()
