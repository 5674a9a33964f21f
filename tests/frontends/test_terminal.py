import json

import pytest

from parlour import envs
from parlour.frontends.hosted_game import HostedGame


@pytest.mark.parametrize(
    ("game", "players", "options", "shown"),
    [
        (
            "happy_families",
            8,
            {"teams": True, "families": ["パン", "バン", "[red]", "Émile"]},
            "Your team",
        ),
        ("sept_familles", 2, {"families": 3, "roles": 3, "hand_size": 1}, "Draw a card"),
        ("sevens", 2, {"suits": 2, "scoring": "pips", "hands": 2}, "ran out first in hand 1"),
    ],
)
def test_any_table_can_be_played_to_its_end(cli, tmp_path, game, players, options, shown):
    hosted = HostedGame(
        envs.Rules.of(game, players, **options), [None, *["expert"] * (players - 1)], 2
    )
    typed = ["rules", "hint"]
    while not hosted.game.over:
        if hosted.persons_turn:
            move = hosted.game.legal_moves()[-1]
            asked = f"Ask {hosted.names[move['target']]} for " if "target" in move else ""
            typed.append(asked + move["card"].lower())
            hosted.play(move)
        else:
            hosted.advance()
    flags = [f"--rule={name}={json.dumps(value)}" for name, value in options.items()]
    flags += [
        "--players",
        players,
        "--seed",
        2,
        "--pace",
        0,
        "--against",
        "expert",
        "--save",
        "game.json",
    ]
    printed = cli("play", game, *flags, stdin="\n".join(typed).encode()).out
    assert envs.load_record(tmp_path / "game.json").events() == hosted.game.events()
    for words in (shown, "On your turn", "Try ", hosted.wording.result(hosted).headline):
        assert words in printed


def test_a_game_that_is_over_at_the_deal_gives_its_result(cli):
    options = {"families": 2, "roles": 2, "hand_size": "all"}
    seed = next(
        seed for seed in range(99) if envs.new_game("sept_familles", 2, seed, **options).over
    )
    flags = [f"--rule={name}={value}" for name, value in options.items()]
    assert (
        "It is a tie!"
        in cli("play", "sept_familles", "--players", 2, "--seed", seed, "--pace", 0, *flags).out
    )


def test_a_record_that_cannot_be_saved_is_refused_before_the_game(cli):
    result = cli("play", "sevens", "--save", ".")
    assert (result.code, result.out) == (2, "")
