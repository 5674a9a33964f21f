import json
import subprocess

import numpy as np
import pytest
from helpers import PARLOUR, SAMPLES, after, walk
from PIL import Image

from parlour import envs, policies

POSITION, RECORD, POLICY = (
    SAMPLES / name for name in ("position_v1.json", "record_v1.json", "policy_v1.onnx")
)


def test_evaluate_prints_one_json_object(cli):
    result = json.loads(
        cli(
            "evaluate",
            "Happy Families",
            "expert",
            "--against",
            "random",
            "--deals",
            10,
            "--players",
            6,
            "--rule",
            "Teams = TRUE",
            "--json",
        ).out
    )
    assert (result["games"], result["stalled"], result["rules"]) == (20, 0, {"teams": True})
    assert result["interval"][0] < result["win_rate"] <= result["interval"][1]


def test_list_shows_games_and_bots(cli):
    assert all(name in cli("list").out for name in (*envs.GAMES, *policies.BUILT_IN))


def test_tournament_writes_its_report_even_when_a_bot_fails(cli, tmp_path):
    result = cli(
        "tournament", "sevens", "expert", "random", "bots:Crash", "--deals", 20, "--out", "report"
    )
    assert (result.code, "KeyError('oops')" in result.out) == (1, True)
    assert {path.name for path in (tmp_path / "report").iterdir()} == {
        "report.html",
        "results.csv",
        "results.json",
    }


@pytest.mark.parametrize(
    ("arguments", "config", "reason"),
    [
        (["evaluate", "sevns", "expert"], b"", "did you mean 'sevens'"),
        (["evaluate", "sevens", "exprt"], b"", "did you mean 'expert'"),
        (["evaluate", "sevens", "expert", "--players", 9], b"", "from 2 to 8"),
        (["evaluate", "sevens", "expert", "--rule", "deals=3"], b"", "no option 'deals'"),
        (["evaluate", "sevens", "expert", "--deals", 0], b"", "deals must be"),
        (["evaluate", "sevens", "nowhere:Bot"], b"", "cannot load"),
        (["evaluate", "sevens", "bots:Cheat"], b"", "moved illegally"),
        (["evaluate", "happy_families", POLICY], b"", "is for 'sevens'"),
        (["evaluate", "sevens", POSITION], b"", "not ONNX"),
        (["move", RECORD], b"", "unknown key"),
        (["move", "missing.json"], b"", "No such file"),
        (["replay", POSITION], b"", "record"),
        (["train", "sevens", "--resume"], b"", "no run to resume"),
        (["train", "sevens", "--device", "tpu"], b"", "unknown device"),
        (["train", "sevens", "--out", "c.toml/run"], b"", "cannot write"),
        (["train", "happy_families", "--init", POLICY], b"", "is for 'sevens'"),
        (
            ["train", "sevens", "--config", "c.toml"],
            b"lerning_rate = 1",
            "did you mean 'learning_rate'",
        ),
        (["train", "sevens", "--config", "c.toml"], b"minutes = nan", "minutes"),
        (["train", "sevens", "--config", "c.toml"], b"minutes = ", "config 'c.toml'"),
        (
            ["train", "sevens", "--config", "c.toml"],
            b"game = 'happy_families'",
            "is for happy_families",
        ),
        (
            ["train", "sevens", "--config", "c.toml"],
            "seed = 1".encode("utf-16"),
            "save it as UTF-8",
        ),
        (["train", "sevens", "--config", "c.toml"], b"rules = " + b"[" * 3000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_clear_line(cli, tmp_path, arguments, config, reason):
    (tmp_path / "c.toml").write_bytes(config)
    result = cli(*arguments)
    assert (result.code, result.out) == (2, "")
    assert reason in result.err
    assert result.err.isprintable()
    assert not (tmp_path / "runs").exists()


def test_move_answers_a_version_1_position(cli):
    answer, game = (
        json.loads(cli("move", POSITION, "--holders").out),
        after(6, "sept_familles", seed=2),
    )
    assert [option["move"] for option in answer["probabilities"]] == game.legal_moves()
    assert answer["move"] == policies.load("champion", "sept_familles").move(
        game.position(game.seat)
    )
    assert sum(option["probability"] for option in answer["probabilities"]) == pytest.approx(1)
    assert len(answer["holders"]) == 42


def test_move_answers_line_by_line_and_outlives_bad_lines():
    good = json.dumps(json.loads(POSITION.read_bytes())).encode()
    with subprocess.Popen(
        [PARLOUR, "move", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        for line, key in [
            (b"\xef\xbb\xbf" + good + b"\r", "move"),
            (b"{", "error"),
            (b"\xff\xfa", "error"),
            (b"x" * 9_000_000, "error"),
            (good, "move"),
        ]:
            process.stdin.write(line + b"\n")
            process.stdin.flush()
            assert key in json.loads(process.stdout.readline())
    assert process.returncode == 0


def test_a_version_1_record_replays_as_text_and_as_a_gif(cli, tmp_path):
    assert envs.record_of(envs.load_record(RECORD)) == json.loads(RECORD.read_bytes())
    assert "hand 2, won by seat" in cli("replay", RECORD).out
    cli("replay", RECORD, "--gif", "game.gif", "--seat", 0)
    assert Image.open(tmp_path / "game.gif").n_frames == len(envs.load_record(RECORD).moves) + 1


def test_a_record_keeps_fouls_and_refuses_tampering(tmp_path):
    game, path = envs.new_game("sept_familles", illegal="forfeit"), tmp_path / "game.json"
    for action in range(60):
        game.step(action)
    envs.save_record(game, path)
    assert envs.load_record(path).events() == game.events()
    path.write_text(json.dumps(envs.record_of(game) | {"illegal": "raise"}))
    with pytest.raises(envs.ParlourError, match=r"moves\[\d+\]: seat"):
        envs.load_record(path)


@pytest.mark.parametrize("name", envs.GAMES)
def test_a_picture_from_one_seat_ignores_the_other_hands(name):
    game = envs.new_game(name, seed=0, dealer=3)
    deck = game.first_deal[0]
    deck[1], deck[2] = deck[2], deck[1]
    twin = envs.new_game(name, deck=deck, dealer=3)
    assert np.array_equal(game.render(0, "rgb_array"), twin.render(0, "rgb_array"))
    assert not np.array_equal(game.render(None, "rgb_array"), twin.render(None, "rgb_array"))


@pytest.mark.parametrize("name", envs.GAMES)
def test_the_terminal_plays_a_game_and_a_typo_costs_nothing(cli, tmp_path, name):
    champion, typed = policies.load("champion", name), ["nonsense", "", "1 nonsense", "hint"]
    for game in walk(envs.Rules.of(name), 4, champion):
        if game.seat == 0:
            move = champion.move(game.position(0))
            typed.append(f"{move.get('target', '')} {move['card'].upper()}")
    result = cli(
        "play",
        name,
        "--seed",
        4,
        "--pace",
        0,
        "--save",
        "game.json",
        stdin="\n".join(typed).encode(),
    )
    assert "nearest" in result.out
    assert "Winner" in result.out
    assert envs.load_record(tmp_path / "game.json").events() == game.events()
