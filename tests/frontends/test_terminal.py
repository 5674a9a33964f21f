import json
import shutil

import pytest
from helpers import SAMPLES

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
    for words in (shown, "On your turn", "Try ", hosted.narrator.result().headline):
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


def test_an_unfinished_game_is_saved_beside_an_earlier_one(cli, tmp_path):
    whole = shutil.copy(SAMPLES / "record_v1.json", tmp_path / "game.json").read_bytes()
    for seed in (2, 3):
        flags = ["--against", "expert", "--pace", 0, "--seed", seed, "--save", "game.json"]
        assert f"game-{seed}.json" in cli("play", "sevens", *flags, stdin=b"quit").out
        assert envs.load_record(tmp_path / f"game-{seed}.json").seed == seed
    assert (tmp_path / "game.json").read_bytes() == whole


def test_a_finished_game_replaces_an_earlier_one(cli, tmp_path):
    shutil.copy(SAMPLES / "record_v1.json", tmp_path / "game.json")
    flags = ["--rule=suits=1", "--against=expert", "--pace=0", "--save=game.json"]
    every_card = "\n".join(envs.Rules.of("sevens", suits=1).deck.cards * 4)
    cli("play", "sevens", *flags, stdin=every_card.encode())
    saved = envs.load_record(tmp_path / "game.json")
    assert (saved.over, saved.rules.changed) == (True, {"suits": 1})


@pytest.mark.parametrize(
    ("sample", "arguments"),
    [
        ("position_v1.json", "play sevens --save FILE"),
        ("policy_v1.onnx", "play sevens --against FILE --save FILE"),
        ("record_v1.json", "replay FILE --gif FILE"),
        ("position_v1.json", "replay RECORD --gif FILE"),
    ],
)
def test_no_file_of_another_kind_is_replaced(cli, tmp_path, sample, arguments):
    names = {"FILE": shutil.copy(SAMPLES / sample, tmp_path), "RECORD": SAMPLES / "record_v1.json"}
    result = cli(*(names.get(word, word) for word in arguments.split()), stdin=b"quit")
    assert (result.code, result.out, "cannot write" in result.err) == (2, "", True)
    assert (tmp_path / sample).read_bytes() == (SAMPLES / sample).read_bytes()
