"""What the web table's review says of each move."""

import collections
import re

import pytest

from parlour import envs, evaluation
from parlour.frontends.hosted_game import HostedGame
from parlour.frontends.web import reviews
from parlour.policies.loading import load_for

CONFIGURATIONS = [
    ("sevens", {}),
    ("happy_families", {}),
    ("sevens", {"hands": 2, "scoring": "pips", "suits": 3}),
    ("sept_familles", {"families": 5}),
    ("happy_families", {"teams": True, "families": 8}),
]


def played(seed, policy):
    name, options = CONFIGURATIONS[seed % len(CONFIGURATIONS)]
    hosted = HostedGame(envs.Rules.of(name, **options), [None, *["medium"] * 3], seed)
    bot = load_for(policy, hosted.rules, seed)
    while not hosted.game.over:
        if hosted.persons_turn:
            hosted.play(bot.move(hosted.game.position(0)))
        hosted.advance()
    return hosted


@pytest.mark.parametrize("games", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_no_forced_move_is_blamed_and_no_blunder_raises_the_chance(games):
    counts = collections.Counter()
    for seed in range(games):
        found = reviews.review(played(seed, "beginner"))
        blunders = 0
        for verdict in found["verdicts"]:
            words = verdict["words"]
            forced, blunder = "only move" in words, bool(re.search("blunder|sure to miss", words))
            assert not (forced and (blunder or verdict["turning_point"])), words
            for sentence in words.split(". "):
                numbers = [*map(int, re.findall(r"(\d+)%", sentence))]
                if len(numbers) == 2 and not sentence.startswith("Luck and the other players"):
                    assert blunder and numbers[0] > numbers[1], words
            counts.update(moves=1, forced=forced, blunders=blunder)
            blunders += blunder
        assert f"found {blunders or 'no'} mistake" in found["summaries"][0]
        counts["games with no mistake"] += not blunders
    print(counts)
    assert counts["forced"] and counts["blunders"]


def test_a_game_with_no_mistake_says_so():
    hosted = played(0, "grandmaster")
    assert reviews.review(hosted)["summaries"] == {0: "The review found no mistake in your moves."}
    assert "no mistake was found" in evaluation.review(hosted.game, seat=0)._repr_html_()
