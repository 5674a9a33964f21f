import pytest
from helpers import ask, stacked

from parlour import envs, evaluation, policies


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
