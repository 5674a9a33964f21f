"""`canonical=True` in every env. Bots and policy files are in tests/policies."""

import collections
import copy
import hashlib
import itertools
import pickle
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from helpers import after, variants, walk

from parlour import envs
from parlour.envs.step import shown_in

IDS = {game: envs.Rules.of(game).spec.env_id for game in envs.GAMES}
BY_CARD = {"hand", "down", "playable", "asked", "holds", "lacks", "shown", "chance", "played"}
FAMILY_KIND = 5


def moved_by_hand(layout, observation, order):
    """The plain observation with `order[place]` in each place, from the manual's tables."""
    families, roles = layout.rules.deck.shape
    moved, places = observation.copy(), np.argsort(order)
    for name, part in layout.split(np.arange(layout.width)).items():
        if name in BY_CARD:
            moved[part] = observation[part[..., order]]
        elif name in ("laid", "face_up"):
            moved[part] = observation[part[..., order[::roles] // roles]]
    events = layout.split(moved).get("events", np.empty(0))
    for event in events.reshape(layout.history_length, -1) if len(events) else ():
        if layout.encoding == "events" and event[3]:
            size = roles if event[0] == FAMILY_KIND else 1
            event[3] = places[int(event[3] - 1) * size] // size + 1
        family, role = event[-families - roles : -roles], event[-roles:]
        if layout.encoding == "history" and family.any():
            place = places[family.argmax() * roles + role.argmax()]
            family[:] = np.arange(families) == place // roles
            role[:] = (np.arange(roles) == place % roles) * role.any()
    return moved


@pytest.mark.parametrize("encoding", envs.ENCODINGS)
@pytest.mark.parametrize("game", envs.GAMES)
def test_the_observation_mask_and_actions_move_together(game, encoding):
    for rules in (rules for players in (2, 4, 7) for rules in variants(game, players, 4)):
        layout, cards = envs.layout_of(rules, encoding, canonical=True), len(rules.deck.cards)
        for turn, played in enumerate(walk(rules, 1, limit=150)):
            if turn % 13 and not played.over:
                continue
            seat = (played.seat or 0) if turn % 2 == 0 else turn % rules.players
            plain, seen = (
                played.observe(seat, one) for one in (replace(layout, canonical=False), layout)
            )
            actions = played.action_order(seat, layout)
            order = actions[:cards]
            assert sorted(order) == [*range(cards)]
            assert (
                actions.reshape(-1, cards) - order == np.arange(0, rules.actions, cards)[:, None]
            ).all()
            assert (seen["action_mask"] == plain["action_mask"][actions]).all()
            assert (seen["observation"] == moved_by_hand(layout, plain["observation"], order)).all()
            if not played.over:
                view = envs.read_position(played.position(seat))
                assert (view.observe(layout) == seen["observation"]).all()


@pytest.mark.parametrize("game", envs.GAMES)
def test_swapping_unseen_cards_changes_nothing(game):
    for moves, encoding in itertools.product((2, 20), envs.ENCODINGS):
        played = after(moves, game)
        view = envs.read_position(played.position(played.seat))
        batch = envs.batch(game, 30, encoding=encoding, canonical=True)
        step = batch.load(view.sample_deals(30, seed=0).games)
        assert len(np.unique(batch.state(), axis=0)) > 20
        wanted = played.observe(played.seat, batch.layout)
        assert (step.observation == wanted["observation"]).all()
        assert (step.action_mask == wanted["action_mask"]).all()


@pytest.mark.parametrize("encoding", ["knowledge", "events"])
def test_the_choice_among_equal_cards_tells_nothing_of_the_hand(encoding):
    """By name, the first of the missing roles would prove that the seat holds those before it."""
    batch = envs.batch("happy_families", 4000, seed=0, encoding=encoding, canonical=True)
    batch.reset()
    hands, masks = (
        batch.observe(None, replace(batch.layout, canonical=False))[0][:, :44],
        batch.last.action_mask,
    )
    twin = envs.batch("happy_families", 4000, encoding="events")
    batch.step(masks.argmax(1))
    step = twin.load(batch.games)
    events = twin.layout.split(step.observation)["events"].reshape(4000, -1, 4)
    first_asks = events[np.arange(4000), (events[:, :, 0] > 0).sum(1) - 1]
    ranks = collections.defaultdict(list)
    for hand, (kind, _, _, card) in zip(hands.reshape(-1, 11, 4), first_asks, strict=True):
        if kind != FAMILY_KIND:
            family, role = divmod(int(card) - 1, 4)
            longest, missing = np.flatnonzero(hand.sum(1) == hand.sum(1).max()), 1 - hand[family]
            ranks["family", len(longest)].append([*longest].index(family))
            ranks["role", int(missing.sum())].append(int(missing[:role].sum()))
    for kind, equals in [("family", 2), ("family", 3), ("role", 2)]:
        shares = np.bincount(ranks[kind, equals]) / len(ranks[kind, equals])
        assert shares == pytest.approx([1 / equals] * equals, abs=0.06)


def test_the_longest_family_and_the_likeliest_card_come_first():
    batch = envs.batch("sept_familles", 200, seed=0, canonical=True)
    batch.reset()
    for _ in range(30):
        parts = batch.layout.split(batch.step(batch.random_actions()).observation)
    hand, best = parts["hand"].reshape(-1, 7, 6), parts["chance"].max(1).reshape(-1, 7, 6)
    assert (np.diff(hand.sum(2)) <= 0).all() and (np.diff(hand) >= 0).all()
    assert (np.diff(best) < 0.004).all() and (np.diff(best) < -0.1).any()


def test_in_sevens_a_playable_card_starts_a_row_or_a_half():
    batch, used = envs.batch("sevens", 100, seed=0, canonical=True), set()
    batch.reset()
    for _ in range(40):
        used |= {*batch.step(batch.random_actions()).action_mask.nonzero()[1].tolist()}
    assert {0, 1, 4, 10, 16} <= used <= {0, 1, 2, 3, *range(4, 52, 6)}


def test_version_1_of_the_order_never_changes():
    """Users' policy files rest on it."""
    digest = hashlib.sha256()
    for game, encoding, players in itertools.product(envs.GAMES, envs.ENCODINGS, (2, 5)):
        for moves in (1, 9, 30):
            played = after(moves, game, moves, players)
            layout = envs.layout_of(played.rules, encoding, canonical=True)
            digest.update(bytes(played.action_order(played.seat or 0, layout).astype("u1")))
    assert digest.hexdigest()[:16] == "e895106d02cd74ec"


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_canonical_batch_plays_the_games_of_its_pettingzoo_envs(game):
    batch = envs.batch(game, 3, seed=0, canonical=True, redeal=False, threads=2)
    step = batch.reset(deals=[5, 6, 7])
    turns, parallel = envs.make(game, canonical=True), envs.make_parallel(game, canonical=True)
    turns.reset(seed=6)
    seen, _ = parallel.reset(seed=6)
    for move in itertools.count():
        if step.done[1]:
            break
        agent, actions = turns.agent_selection, batch.random_actions()
        for shown in (turns.last()[0], seen[agent]):
            assert (shown["observation"] == step.observation[1]).all()
            assert (shown["action_mask"] == step.action_mask[1]).all()
        assert (batch.hands()[1, 0] == batch.layout.split(step.observation[1])["hand"]).all()
        turns.step(actions[1])
        seen = parallel.step({agent: actions[1]})[0]
        if move == 5:
            batch.copy().step(actions)
            batch = pickle.loads(pickle.dumps(batch))
            batch.deal([0, 0])
            step = batch.step(actions[1:], [1, 2])
        else:
            step = batch.step(actions)
        observations, masks = batch.observe(None, batch.layout)
        assert (step.observation == observations).all() and (step.action_mask == masks).all()
    assert turns.game.over and turns.game.scores == step.scores[1].tolist()


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
@pytest.mark.parametrize("game", envs.GAMES)
def test_the_vector_env_takes_the_actions_that_it_offers(game, mode):
    def reward(step):
        paid.append(step.action_mask.copy())
        return step.rewards

    paid, random, ended = [], np.random.default_rng(0), 0
    settings = {"canonical": True, "illegal": "raise", "autoreset_mode": mode, "reward": reward}
    env = gymnasium.make_vec(IDS[game], 8, **settings)
    seen, _ = env.reset(seed=0)
    while ended < 12:
        masks = seen["action_mask"]
        assert (env.action_masks() == masks).all()
        seen, _, done, _, _ = env.step((random.random(masks.shape) * masks).argmax(1))
        ended += done.sum()
        if not done.any() and masks.any(1).all():
            assert (paid[-1] == seen["action_mask"]).all()


@pytest.mark.parametrize("game", envs.GAMES)
def test_v1_is_v0_with_the_defaults_that_learn(game):
    name = IDS[game].replace("v0", "v1")
    new = gymnasium.make(name, illegal="raise")
    old = gymnasium.make(IDS[game], flat=True, canonical=True, reward="score")
    (seen, info), _, over = new.reset(seed=1), old.reset(seed=1), False
    while not over:
        action = info["action_mask"].argmax()
        new = copy.deepcopy(new)
        (seen, reward, over, _, info), theirs = new.step(action), old.step(action)
        assert (seen == theirs[0]).all() and (reward, over) == theirs[1:3]
    assert gymnasium.make_vec(name, 2).metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert gymnasium.make_vec(IDS[game], 2).metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    assert not gymnasium.make(IDS[game]).unwrapped.layout.canonical


@pytest.mark.parametrize("action", [-1, 52, 2**40, 1.0, None, "7H"])
def test_what_is_no_action_is_refused_as_without_the_order(action):
    def refusals(canonical):
        batch = envs.batch("sevens", 1, canonical=canonical)
        turns = envs.make("sevens", canonical=canonical)
        learner = gymnasium.make(IDS["sevens"], canonical=canonical).unwrapped
        for env, given in ((batch, [action]), (turns, action), (learner, action)):
            env.reset(seed=0)
            with pytest.raises(envs.IllegalMove) as refusal:
                env.step(given)
            yield str(refusal.value)

    assert list(refusals(True)) == list(refusals(False))


def test_an_order_that_cannot_work_is_refused():
    with pytest.raises(envs.ParlourError, match="needs an encoding"):
        envs.batch("sevens", encoding=None, canonical=True)
    with pytest.raises(envs.ParlourError, match="canonical must be"):
        envs.make("sevens", canonical="no")


@pytest.mark.parametrize("canonical", [False, True])
def test_a_batch_says_what_its_actions_stand_for(canonical):
    played = after(9, "sept_familles")
    layout, batch = (
        envs.layout_of(played.rules, canonical=canonical),
        envs.batch("sept_familles", 2),
    )
    batch.load(envs.read_position(played.position(played.seat)).sample_deals(2, seed=0).games)
    assert (batch.action_order([1], layout) == [played.action_order(played.seat, layout)]).all()


@pytest.mark.parametrize("name", ["happy_families", "sevens"])
def test_a_game_takes_canonical_actions_as_a_batch_does(name):
    batch = envs.batch(name, 1, canonical=True, redeal=False)
    step, layout, game = batch.reset(deals=[3]), batch.layout, envs.new_game(name, seed=3)
    for turn in itertools.count():
        if game.over:
            break
        if turn % 3:  # With and without an observation, of the mover and of another seat.
            twin, seen = game.copy(), game.observe(game.seat, layout)
            game.observe((game.seat + 1) % 4, layout)
            assert (seen["observation"] == step.observation[0]).all()
            seen["observation"][:] = 7  # No later call may return this array again.
            for again in (twin, game):
                assert (again.observe(game.seat, layout)["observation"] != 7).all()
            twin.step(seen["action_mask"].argmax(), layout)
        actions = batch.random_actions()
        game.step(actions[0], layout)
        step = batch.step(actions)
    assert step.done[0]
    assert game.scores == step.scores[0].tolist()
    last = step.observation.copy()
    assert (batch.step([0]).observation == last).all()


@pytest.mark.parametrize("name", ["happy_families", "sevens"])
def test_a_state_lines_up_with_a_seats_canonical_observation(name):
    game = envs.new_game(name, seed=1)
    for _ in range(35):
        game.play(game.legal_moves()[-1])
    batch = envs.batch(name, 1, canonical=True)
    batch.load([game])
    layout, split = batch.layout, envs.state_layout(game.rules).split
    for seat in range(4):
        state = game.state(seat, layout)
        parts, seen = split(state), layout.split(game.observe(seat, layout)["observation"])
        order = game.action_order(seat, layout)[: len(game.cards)]
        assert all((parts[part] == seen[part]).all() for part in parts.keys() - {"cards"})
        assert (parts["cards"] == np.roll(split(game.state())["cards"], -seat, 0)[:, order]).all()
        assert (batch.state(None, layout, seat) == state).all()
    assert (batch.state(None, layout, None) == game.state(game.seat, layout)).all()


@pytest.mark.parametrize("canonical", [False, True])
def test_a_reward_function_gets_the_same_step_from_a_game_and_from_a_batch(canonical):
    rules = envs.Rules.of("happy_families")
    layout, steps = envs.layout_of(rules, canonical=canonical), []

    def reward(step):
        steps.append([field.copy() for field in (*step, step.mover, step.action)])
        return step.rewards

    game = envs.Game(rules, 5, reward=reward, layout=layout)
    batch = envs.Batch(rules, 1, reward=reward, redeal=False, canonical=canonical)
    plain = envs.Batch(rules, 1, reward=shown_in(layout, reward), redeal=False)
    batch.reset(deals=[5]), plain.reset(deals=[5])
    while not game.over:
        (action,), mover = batch.random_actions(), game.seat
        plain.step([game.action_order(game.seat, layout)[action]])
        game.step(action, layout), batch.step([action])
        assert [field.tolist() for field in steps[-1][-2:]] == [[mover], [action]]
        for fields in zip(*steps[-3:], strict=True):
            assert len({(field.dtype, field.shape, field.tobytes()) for field in fields}) == 1
