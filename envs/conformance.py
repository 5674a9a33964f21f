"""The checks that every game must pass, which users can run on their own games."""

import itertools
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from parlour.core.errors import ParlourError, whole

from .batch import Batch
from .game import Game
from .notation import describe
from .plugins import register_game
from .positions.reading import read_position
from .spec import GameSpec
from .spec.catalog import spec_of
from .spec.layout import ENCODINGS, layout_of, legal_mask
from .spec.rules import Rules, setup_of

_MOVES_COMPARED = 60  # The slow checks stop after this many moves of a game.
_SWAPS = 4


def check_game(
    game: str | GameSpec | type[GameSpec], players: int | None = None, games: int = 5, **rules: Any
) -> None:
    """Play seeded random games, and raise `ParlourError` at the first check that fails.

    Args:
        game: A game's name, or a spec, which is registered first.
        players: By default, every number of players that the game allows.
        games: The number of games for each check and number of players.
        **rules: The game's rule options.
    """
    if not isinstance(game, str):
        register_game(game)
    spec = spec_of(game if isinstance(game, str) else (game() if callable(game) else game).name)
    checks = [_check_play, _check_batch, _check_leaks]
    checks += [_check_symmetry] * spec.interchangeable + [_check_positions] * spec.reads_positions
    counts = spec.players if players is None else [players]
    configurations = [Rules(spec.name, count, rules) for count in counts]
    seeds = range(whole("games", games, 1, 10**6))
    for check, checked, seed in itertools.product(checks, configurations, seeds):
        for fault in check(checked, seed):
            raise ParlourError(f"{checked}, seed {seed}: {fault}")


def _walk(game: Game, moves: int) -> Iterator[int]:
    """Play at random. Each action is yielded before it is played."""
    chance, layout = random.Random(game.seed), layout_of(game.rules, "hand")
    while game.seat is not None and moves:
        legal = game.observe(game.seat, layout)["action_mask"].nonzero()[0]
        if not len(legal):
            raise ParlourError(
                f"{game.rules}, seed {game.seed}: the seat to move has no legal move"
            )
        yield (action := int(chance.choice(legal)))
        game.step(action)
        moves -= 1


def _check_play(rules: Rules, seed: int) -> Iterator[str]:
    game, setup = Game(rules, seed), setup_of(rules)
    for _ in _walk(game, setup.most_hands * setup.longest_hand):
        record, scene = game._games[0], game.scene()
        held = [card for place in scene.places for card in place.hand or ()]
        if any(place.size != len(place.hand or ()) for place in scene.places):
            yield "`public.sizes` does not match the hands"
        placed = [*held, *rules.deck.names(int(record["public"]["down"]))]
        if not len(placed) == len(set(placed)) == len(rules.deck.cards) - scene.pile:
            yield "each card must be in exactly one of the hands, `public.down` and the pile"
    if not game.over:
        yield "the game did not end within `longest_hand` moves for each hand"
    if not game._games[0]["public"]["finished"]:
        yield "no seat is to move, but `public.finished` is not set"
    for event in game.events():
        keys = rules.spec.event_types[event["type"]].keys if event["type"] != "deal" else ()
        if event.keys() - {"type", "seat"} != {key.rstrip("?") for key in keys}:
            yield f"the event {event} may leak: its type declares the keys {keys}"
        describe(rules, event)


def _check_batch(rules: Rules, seed: int) -> Iterator[str]:
    """The batch plays another game first, to show any state that a new deal does not reset."""
    batch = Batch(rules, 1, seed, ENCODINGS[seed % len(ENCODINGS)], redeal=False)
    step, layout, game = batch.reset(), batch.layout, Game(rules, seed)
    for _ in range(_MOVES_COMPARED):
        batch.step(batch.random_actions())
    step.observation[:] = np.nan
    batch.reset(deals=[seed])
    for action in _walk(game, 10 * _MOVES_COMPARED):
        alone = layout.split(game.observe(int(step.seat[0]), layout)["observation"])
        for name, part in layout.split(step.observation[0]).items():
            if not ((part >= 0) & (part <= layout.high)).all():
                yield f"`encode` must write all of the part {name!r}, from 0 to its `high`"
            if (part != alone[name]).any():
                yield f"the part {name!r} depends on an earlier game: reset it in `note_deal`"
        has_mask = type(rules.spec).legal_mask is not GameSpec.legal_mask
        if has_mask and (legal_mask(layout, step.observation) != step.action_mask).any():
            yield "`legal_mask` does not match the hook `legal`"
        step.observation[:] = np.nan
        batch.step([action])


def _check_leaks(rules: Rules, seed: int) -> Iterator[str]:
    """Swap two cards in the deck. If a seat's position is unchanged, its observations must be."""
    for trial in range(_SWAPS):
        game = Game(rules, _SWAPS * seed + trial)
        deck, dealer = game.first_deal
        one, other = random.Random(game.seed).sample(deck, 2)
        swapped = {one: other, other: one}
        twin = Game(rules, game.seed, [swapped.get(name, name) for name in deck], dealer)
        blind = list(range(rules.players))
        for action in _walk(game, _MOVES_COMPARED):
            blind = [seat for seat in blind if game.position(seat) == twin.position(seat)]
            if not blind or twin.seat is None or game.scene().hand_number > 1:
                break
            seat = blind[action % len(blind)]
            for name in _differences(game, twin, seat):
                yield f"{name} leaks hidden cards: seat {seat} can tell where {one} is"
            move, legal = rules.move_of(action, twin.seat), twin.legal_moves()
            if move not in legal:
                move["card"] = swapped.get(move["card"])
            if twin.seat != game.seat or move not in legal:
                break
            twin.play(move)


def _differences(game: Game, twin: Game, seat: int) -> Iterator[str]:
    for layout in (layout_of(game.rules, encoding) for encoding in ENCODINGS):
        ours, theirs = game.observe(seat, layout), twin.observe(seat, layout)
        for name, differs in layout.split(ours["observation"] != theirs["observation"]).items():
            if differs.any():
                yield f"the part {name!r} of {layout.encoding}"
    if (ours["action_mask"] != theirs["action_mask"]).any():
        yield "the action mask"
    if game.scene(seat) != twin.scene(seat):
        yield "the render"


def _check_symmetry(rules: Rules, seed: int) -> Iterator[str]:
    """Permute the families and the roles. Masks and observations must change only in order."""
    game, layout, (families, roles) = Game(rules, seed), layout_of(rules), rules.deck.shape
    chance, (deck, dealer) = np.random.default_rng(seed), game.first_deal
    by_family = chance.permutation(families)
    by_card = (by_family[:, None] * roles + chance.permutation(roles)).ravel()
    renamed = [rules.deck.cards[by_card[rules.deck.card(name)]] for name in deck]
    twin, orders = Game(rules, seed, renamed, dealer), {"card": by_card, "family": by_family}
    actions = (np.arange(0, rules.actions, len(deck))[:, None] + by_card).ravel()
    for action in _walk(game, 10 * _MOVES_COMPARED):
        if game.scene().hand_number > 1:
            return
        ours, theirs = (one.observe(game.seat or 0, layout) for one in (game, twin))
        if twin.seat != game.seat or (theirs["action_mask"][actions] != ours["action_mask"]).any():
            yield "`interchangeable` is set, but play depends on which family or role a card has"
        ours, theirs = layout.split(ours["observation"]), layout.split(theirs["observation"])
        for part in rules.spec.parts(setup_of(rules), families, roles):
            order = orders.get(part.per or "", slice(None))
            if part.name in ours and not np.allclose(
                theirs[part.name][..., order], ours[part.name]
            ):
                yield f"the part {part.name!r} depends on the cards' order, so it needs `per`"
        twin.step(actions[action])


def _check_positions(rules: Rules, seed: int) -> Iterator[str]:
    game, layout = Game(rules, seed), layout_of(rules)
    for action in _walk(game, _MOVES_COMPARED):
        seat = action % rules.players
        view, true = read_position(game.position(seat)), game.observe(seat, layout)
        if (view.observe(layout) != true["observation"]).any():
            yield "`replay_event` does not rebuild the public record that the referee keeps"
