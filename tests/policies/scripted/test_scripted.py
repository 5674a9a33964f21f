from collections import Counter

import numpy as np
import pytest
from helpers import ask, stacked, variants, walk

from parlour import envs, evaluation, policies
from parlour.policies.loading import load_for
from parlour.policies.scripted.bot import RATERS
from parlour.policies.seating import Lineup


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


def test_expert_asks_a_partner_only_for_a_likelier_card_than_any_opponents():
    rules = envs.Rules.of("happy_families", 4, teams=True)
    bot, layout = policies.load("expert", rules.game, seed=0), envs.layout_of(rules)
    judge, asks, level = load_for("expert", rules), Counter(), 0
    for seed in range(10):
        for game in walk(rules, seed, bot):
            if game.over:
                break
            seen, view = (
                game.observe(game.seat, layout),
                envs.read_position(game.position(game.seat)),
            )
            best = judge.decide(view).strategy.reshape(3, -1).any(1)
            sure = layout.split(seen["observation"])["holds"][1:].ravel() * seen["action_mask"]
            sure = sure.reshape(3, -1).any(1)
            assert not (best[1] and best[::2].any())
            assert not (best[1] and sure[::2].any())
            asks["partner" if best[1] else "opponent"] += 1
            level += sure[1] and sure[::2].any()
    assert level > 20
    assert 0.2 < asks["partner"] / asks.total() < 0.45


@pytest.mark.parametrize("style", ["random", "novice", "expert"])
@pytest.mark.parametrize("game", envs.GAMES)
def test_the_compiled_loop_single_steps_and_positions_give_the_same_moves(game, style):
    for players in (2, 5, 8):
        for rules in variants(game, players, 3):
            compiled = envs.Batch(rules, 3, 0, None, redeal=False)
            stepped = envs.Batch(rules, 3, 0, None, redeal=False, keep_events=True)
            bots = [load_for(style, rules, seed=1) for _ in range(3)]
            compiled.reset()
            Lineup(compiled, bots[:1], 0).play()
            step, made = stepped.reset(), 0
            while len(rows := np.flatnonzero(~step.done)):
                actions = bots[1].choose(stepped, rows)[0]
                if (made := made + 1) < 20:
                    views = map(envs.read_position, stepped.positions(rows))
                    chosen, probabilities, _ = zip(*map(bots[2].decide, views), strict=True)
                    assert list(chosen) == actions.tolist()
                    assert np.array_equal(probabilities, bots[2].probabilities(stepped, rows))
                step = stepped.step(actions, rows)
            assert np.array_equal(compiled.state(), stepped.state())


def test_a_game_with_no_rater_has_no_expert(monkeypatch):
    monkeypatch.delitem(RATERS, "sevens")
    assert policies.load("random", "sevens").name == "random"
    with pytest.raises(envs.ParlourError, match="sevens has no expert"):
        policies.load("expert", "sevens")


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
