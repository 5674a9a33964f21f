import itertools

import bots
import graphs
import gymnasium
import numpy as np
import pytest
from helpers import after, hands_of, walk

from parlour import envs, evaluation, policies
from parlour.policies.seating import CALLER, Lineup, events_kept_for

TABLES = [
    ("happy_families", 4, {"stall_limit": 25, "fishing_penalty": True}),
    ("happy_families", 2, {"stall_limit": 25}),
    ("sept_familles", 3, {"stall_limit": 25, "lucky_draw": True}),
    ("sevens", 4, {}),
    ("sevens", 3, {"start": "domino", "hands": 2}),
    ("sevens", 2, {"start": "any_seven", "suits": 3, "scoring": "pips", "hands": 2}),
    ("sept_familles", 2, {"families": 5, "roles": 3, "hand_size": 2, "replacements": True}),
]


@pytest.fixture(params=["object", "file"])
def make_bot(request, tmp_path):
    def make(rules):
        own = request.param == "object"
        policy = bots.Remembering if own else graphs.remembering(tmp_path / "bot.onnx", rules)
        return policies.load(policy, rules.game, rules.players, **rules.changed)

    return make


def in_a_batch(bot, rules, seeds):
    batch = envs.Batch(rules, len(seeds), 0, None, redeal=False, **events_kept_for([bot]))
    batch.reset(deals=seeds)
    table, actions = Lineup(batch, [bot], 0), [[] for _ in seeds]
    while len(rows := np.flatnonzero(~batch.last.done)):
        batch.step(chosen := table.choose(rows), rows)
        for row, action in zip(rows, chosen.tolist(), strict=True):
            actions[row].append(action)
    return actions


def in_pettingzoo(bot, rules, seed):
    env = envs.make(rules.game, rules.players, encoding=bot.encoding, **rules.changed)
    env.reset(seed=seed)
    game, states, actions = env.unwrapped.game, {}, []
    for agent in env.agent_iter():
        seen, _, done, _, _ = env.last()
        if done:
            return game.seed, actions
        key = agent, game.position(0).get("hands_played")
        chosen, states[key] = bot.act(
            seen["observation"][None],
            seen["action_mask"][None],
            states.get(key, bot.initial_state(1)),
        )
        actions.append(int(chosen[0]))
        env.step(chosen[0])
    raise AssertionError("the env never ended")


@pytest.mark.parametrize(("name", "players", "options"), TABLES)
def test_the_same_moves_in_a_batch_in_pettingzoo_and_from_positions(
    make_bot, name, players, options
):
    rules = envs.Rules.of(name, players, **options)
    bot = make_bot(rules)
    seeds, expected = zip(*(in_pettingzoo(bot, rules, seed) for seed in range(3)), strict=True)
    assert in_a_batch(bot, rules, seeds) == list(expected)
    game, layout, remembered = envs.Game(rules, seeds[0]), bot.layout, 0
    for action in expected[0]:
        seen, move = game.observe(game.seat, layout), bot.move(game.position(game.seat))
        afresh = bot.act(*(part[None] for part in seen.values()), bot.initial_state(1))[0]
        remembered += afresh[0] != action
        game.step(action)
        assert move == game.moves[-1]
    assert remembered > 2


def test_a_batch_that_redeals_starts_each_game_afresh(make_bot):
    rules = envs.Rules.of("sevens")
    bot, batch = make_bot(rules), envs.Batch(rules, 2, 0, None, keep_events=True)
    batch.reset()
    table, rows, ended = Lineup(batch, [bot], 0), np.arange(2), 0
    while ended < 3:
        actions = table.choose(rows)
        assert bot.move(batch.positions([0])[0])["card"] == rules.deck.cards[actions[0]]
        ended += batch.step(actions).done[0]


def test_seating_the_same_deal_again_forgets_it(make_bot):
    rules = envs.Rules.of("sevens")
    batch, rows = envs.Batch(rules, 8, 0, None, redeal=False, keep_events=True), np.arange(8)
    table, scores = Lineup(batch, [make_bot(rules)], CALLER), []
    for _ in range(2):
        batch.reset(seed=1)
        table.seat(rows, 0)
        table.play()
        scores.append(batch.last.scores.tolist())
    assert scores[0] == scores[1]


def test_it_takes_a_seat_in_matches_tournaments_and_envs(make_bot):
    bot = make_bot(envs.Rules.of("sevens"))

    class FromPositions:
        move = bot.move

    rates = [
        evaluation.evaluate("sevens", "expert", one, deals=3).win_rate
        for one in (bot, FromPositions)
    ]
    assert rates[0] == rates[1]
    assert evaluation.tournament("sevens", [bot, "random"], deals=4).complete
    seen = []
    for one in (bot, FromPositions):
        env = gymnasium.make_vec("parlour/Sevens-v0", 2, opponents=one)
        now = env.reset(seed=0)[0]
        for _ in range(20):
            now = env.step(now["action_mask"].argmax(1))[0]
        seen.append(now["observation"].tolist())
    assert seen[0] == seen[1]


def test_a_draw_that_does_not_name_its_card_cannot_be_recalled():
    game = after(12, "sept_familles")
    position = game.position(game.seat)
    own = [e for e in position["events"] if e["type"] == "draw" and e["seat"] == game.seat]
    del own[0]["card"]
    bot = policies.load(bots.Remembering, "sept_familles")
    with pytest.raises(envs.PositionError, match="card"):
        bot.move(position)
    assert bot.move(position | {"strict": False}) in game.legal_moves()


@pytest.mark.parametrize(
    ("first", "answer", "reason"),
    [
        (np.zeros(7), None, "must give one array of"),
        (None, lambda actions, state: actions, r"must return \(actions, state\)"),
        (None, lambda actions, state: (actions, state / 2), "turned a state of int64"),
        (None, lambda actions, state: (actions, state[:, :0]), "turned a state of"),
    ],
)
def test_a_state_that_could_not_be_kept_exactly_is_refused(first, answer, reason):
    class Careless(bots.Remembering):
        def initial_state(self, count):
            return super().initial_state(count) if first is None else first

        def act(self, observations, masks, state):
            return answer(*super().act(observations, masks, state))

    results = evaluation.tournament("sevens", ["expert", Careless], deals=2)
    assert [entrant.failure is None for entrant in results.entrants] == [True, False]
    with pytest.raises(evaluation.BotFailed, match=f"'Careless' raised: .*{reason}"):
        evaluation.evaluate("sevens", Careless, deals=2)


CUT_SHORT = {
    "game": "happy_families",
    "strict": False,
    "seat": 1,
    "sizes": [3, 2, 4, 3],
    "hand": ["Mr Bun", "Miss Bun"],
    "events": [{"type": "ask", "seat": 3, "target": 0, "card": "Mrs Bun", "given": True}],
    "allowed": [{"type": "ask", "target": 3, "card": "Mrs Bun"}, {"type": "pass"}],
}


def test_it_starts_afresh_on_a_lenient_position_whose_log_is_not_whole(make_bot):
    bot = make_bot(envs.Rules.of("happy_families"))
    assert bot.move(CUT_SHORT) == bot.advise(CUT_SHORT)["move"] == CUT_SHORT["allowed"][0]


def test_it_remembers_a_lenient_position_whose_log_is_sound(make_bot):
    rules = envs.Rules.of("sept_familles", lucky_draw=True)
    bot = make_bot(rules)
    for game in itertools.islice(walk(rules, 0), 20, 60, 5):
        position = game.position(game.seat)
        assert bot.move(position | {"strict": False}) == bot.move(position)


def endless_misses(events):
    """Each seat asks the next for a card that neither of them holds, again and again."""
    game = envs.new_game("happy_families", seed=0, dealer=3, stall_limit=10_000)
    held, asks = hands_of(game), []
    for seat in range(4):
        target = (seat + 1) % 4
        legal = [move for move in game.legal_moves() if move["target"] == target]
        asks.append(next(move for move in legal if move["card"] not in held[target]))
        game.play(asks[-1])
    for index in range(events - 4):
        game.play(asks[index % 4])
    return game.position(game.seat)


def test_a_long_log_is_read_once_and_past_its_limit_is_refused(monkeypatch):
    class Counting(bots.Remembering):
        def act(self, observations, masks, state):
            calls.append(len(masks))
            return super().act(observations, masks, state)

    calls, bot = [], policies.load(Counting, "happy_families", stall_limit=10_000)
    view = envs.read_position(endless_misses(2000))
    monkeypatch.setattr(envs.View, "__init__", None)  # So no earlier position can be read anew.
    assert bot.move(view)["type"] == "ask"
    assert sum(calls) == 501
    monkeypatch.undo()
    with pytest.raises(envs.PositionError, match="at most 5,000 events"):
        bot.move(endless_misses(5001))
