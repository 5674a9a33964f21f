"""Any call, in any order, with any argument, works or raises ParlourError and changes nothing."""

import contextlib
import copy
import dataclasses
import pickle

import numba
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from numpy.lib.recfunctions import repack_fields

from parlour import envs

SIZE = 3
TABLES = [
    envs.Rules.of("happy_families"),
    envs.Rules.of("happy_families", 2, families=2, roles=2, hand_size="all", tiebreak="replay"),
    envs.Rules.of("sept_familles", 8, families=10, lucky_draw=True, teams=True),
    envs.Rules.of("sept_familles", 8, families=3, roles=3),
    envs.Rules.of("sevens", 3, hands=2, scoring="pips", suits=1),
    envs.Rules.of("sevens", 8, start="any_seven"),
]
JUNK = st.sampled_from([
    None, True, -1, 9, 10**6, 2**64, 1.5, float("nan"), "", "7H", b"x", (), [[1], []], [None], {},
    [-1] * SIZE, [2**70] * SIZE, [float("nan")] * SIZE, np.zeros((SIZE, 2), int),
    np.array(1), np.int64(2), np.full(SIZE, 2**63, np.uint64), np.arange(2 * SIZE)[::2],
    object(), [0, 0], [1, 2],
])  # fmt: skip


def mostly(*right):
    return st.integers(0, 4).flatmap(lambda draw: st.sampled_from(right) if draw else JUNK)


LAYOUTS = mostly(
    *(envs.layout_of(rules, encoding, 5) for rules in TABLES for encoding in envs.ENCODINGS),
    *map(envs.state_layout, TABLES),
    dataclasses.replace(envs.layout_of(TABLES[0], "hand"), encoding="knowledge"),
    dataclasses.replace(envs.layout_of(TABLES[0], "history", 2), history_length=99),
)
SEATS, SEEDS, ROWS = (
    mostly(0, 1, 7),
    mostly(0, 1, 2**64 - 1),
    mostly(None, [0], [2, 0], [], range(SIZE)),
)
OPTIONS = st.dictionaries(
    st.sampled_from(sorted({name for rules in TABLES for name in rules.spec.options})),
    mostly(1, 2, 6, 15, True, False, "all", "domino", "pips", ["6", "7", "8"], ["a", "b"]),
    max_size=3,
)


class AnyOrder(RuleBasedStateMachine):
    @initialize(rules=st.sampled_from(TABLES), redeal=st.booleans(), dealt=mostly(True))
    def start(self, rules, redeal, dealt):
        self.sit_at(rules, redeal=redeal, keep_events=not redeal)
        if dealt is True:
            self.batch.reset()

    def sit_at(self, rules, **options):
        self.game, self.batch = envs.Game(rules, 0), envs.Batch(rules, SIZE, 0, **options)
        self.view = envs.read_position(self.game.position(0))
        self.deals = self.view.sample_deals(SIZE, 0)

    def fingerprint(self):
        batch = self.batch
        arrays = (self.game._games, self.game._logs, batch._games, batch._logs, batch._streams)
        parts = (*arrays, *batch._outputs, self.view.observe(envs.layout_of(self.view.rules)))
        return (
            [repack_fields(part, recurse=True).tobytes() for part in parts],  # Without padding.
            self.game.moves,
            batch._dealt,
            batch._random.bit_generator.state,
        )

    def attempt(self, call, *arguments, **options):
        before = self.fingerprint()
        try:
            return call(*arguments, **options)
        except envs.ParlourError as error:
            assert str(error).isprintable()
            assert self.fingerprint() == before
            return None

    @rule(game=mostly(*envs.GAMES), players=mostly(2, 4, 8, 40), options=OPTIONS | JUNK)
    def make_rules(self, game, players, options):
        if rules := self.attempt(envs.Rules, game, players, options):
            rules.changed.clear()
            rules.changed["hand_size"] = 99
            self.sit_at(pickle.loads(pickle.dumps(rules)))
            self.attempt(envs.Batch(rules, 1).reset)

    @rule(
        rules=mostly(*TABLES),
        seed=SEEDS,
        deck=mostly(None),
        dealer=mostly(None, 1),
        reward=mostly("score", (1, 2), (1, "x")),
    )
    def make_game(self, rules, seed, deck, dealer, reward):
        self.game = (
            self.attempt(envs.Game, rules, seed, deck, dealer, "forfeit", reward) or self.game
        )

    @rule(
        rules=mostly(*TABLES),
        size=mostly(SIZE),
        encoding=mostly(*envs.ENCODINGS),
        length=mostly(1, np.int64(40)),
        flag=mostly(True, False),
        threads=mostly(1, 2),
    )
    def make_batch(self, rules, size, encoding, length, flag, threads):
        if isinstance(size, int) and size > 1000:
            size = -size
        made = self.attempt(
            envs.Batch, rules, size, 0, encoding, length, "win", "forfeit", flag, flag, threads
        )
        self.batch = made or self.batch

    @rule(action=mostly(0, 1, 50), move=mostly({"type": "ask", "target": 1, "card": "Mr Bun"}))
    def move_wildly(self, action, move):
        self.attempt(self.game.step, action)
        self.attempt(self.game.play, move)
        self.attempt(self.game.rules.move_of, action, move)
        self.attempt(self.game.rules.action_of, move, action)

    @rule(moves=st.integers(1, 40))
    def play_on(self, moves):
        for move in range(moves):
            if legal := self.game.legal_moves():
                self.game.play(legal[move % len(legal)])
            if (actions := self.attempt(self.batch.random_actions)) is not None:
                self.batch.step(actions)
        self.view = envs.read_position(self.game.position(self.game.seat or 0))
        self.deals = self.view.sample_deals(SIZE, 0)

    @rule(seat=SEATS, layout=LAYOUTS, start=mostly(0, 3))
    def look_at_game(self, seat, layout, start):
        for look in (
            self.game.position,
            self.game.scene,
            self.game.render,
            self.game.information_state,
        ):
            self.attempt(look, seat)
        self.attempt(self.game.observe, seat, layout)
        self.attempt(self.game.events, seat, start)

    @rule(seed=SEEDS, deals=mostly(None, [1, 2, 3]))
    def reset(self, seed, deals):
        self.attempt(self.batch.reset, seed, deals)

    @rule(rows=ROWS, deals=mostly(None, [1]), deck=mostly(None), dealer=SEATS)
    def deal(self, rows, deals, deck, dealer):
        self.attempt(self.batch.deal, rows, deals, deck, dealer)

    @rule(rules=mostly(*TABLES), rows=ROWS)
    def vary(self, rules, rows):
        self.attempt(self.batch.vary, rules, rows)

    @rule(actions=mostly([0] * SIZE, [1], [5, 3]), rows=ROWS)
    def step_wildly(self, actions, rows):
        self.attempt(self.batch.check, actions, rows)
        self.attempt(self.batch.step, actions, rows)

    @rule(rows=ROWS, layout=LAYOUTS, seats=mostly(None, 1, [0, 1]), row=SEATS)
    def look_at_batch(self, rows, layout, seats, row):
        batch = self.batch
        for look in (batch._hand_keys, batch.state, batch.hands, batch.movers):
            self.attempt(look, rows)
        for own in (layout, batch.layout):
            self.attempt(batch.observe, rows, own, seats)
        self.attempt(batch.positions, rows, seats)
        self.attempt(batch.scene, row, seats)
        self.attempt(batch.random_playouts)

    @rule(source=mostly("deals", "games"), first=mostly("kept"))
    def load(self, source, first):
        games = source
        if isinstance(source, str) and source in ("deals", "games"):
            games = getattr(self, "deals" if source == "deals" else "batch").games.copy()
            if not isinstance(first, str):
                games[0] = first
        self.attempt(self.batch.load, games)

    @rule(layout=LAYOUTS, count=mostly(1, 2), seed=SEEDS, index=SEATS)
    def look_at_view(self, layout, count, seed, index):
        view, count = self.view, -1 if isinstance(count, int) and count > 1000 else count
        self.attempt(view.observe, layout)
        self.attempt(view.sample_deals, count, seed)
        self.attempt(view.holders, count)
        self.attempt(view.check_turn)
        self.attempt(envs.View, layout)
        self.attempt(envs.Deals, layout, count, seed, None)
        self.game = self.attempt(self.deals.game, index) or self.game

    @rule(value=st.sampled_from([100, -100]))
    def scribble_on_what_was_handed_out(self, value):
        for array in (*self.batch.last, self.game.rewards, self.view.mask, self.deals.piles):
            array[...] = value
        for thing in (self.game, self.batch, self.view, self.deals):
            with contextlib.suppress(AttributeError):
                thing.rules = TABLES[2]

    @rule(
        clone=st.sampled_from(
            [copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))]
        )
    )
    def go_on_with_copies(self, clone):
        before = self.fingerprint()
        self.game, self.batch, self.view = map(clone, (self.game, self.batch, self.view))
        assert self.fingerprint() == before

    @invariant()
    def observations_stay_in_range(self):
        seen = self.attempt(self.batch.observe, None, self.batch.layout)
        if seen:
            assert 0 <= seen[0].min() <= seen[0].max() <= self.batch.layout.high
            assert np.array_equal(seen[1].any(1), self.batch.movers() >= 0)


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(
    max_examples=120,
    stateful_step_count=30,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],  # Shrinking a failure takes minutes.
)


def test_bounds_checks_are_on():
    assert numba.config.BOUNDSCHECK
    batch = envs.batch("sevens", 1)
    batch.reset()
    batch._games["seat"] = 10**6
    with pytest.raises(IndexError):
        batch.observe(None, batch.layout)
