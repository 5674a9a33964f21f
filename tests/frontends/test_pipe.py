import collections
import json
import os
import subprocess

import pytest
from helpers import PARLOUR, SAMPLES, after

from parlour import envs, policies
from parlour.frontends.advice import Adviser

POSITION = json.loads((SAMPLES / "position_v1.json").read_bytes())
LINE = json.dumps(POSITION)

NOISY_BOT = """
import ctypes, os, subprocess, sys
from parlour import policies

print("importing")

class Noisy:
    calls = 0

    def move(self, position):
        print("thinking", end="")
        os.write(1, b"from the descriptor")
        ctypes.CDLL(None).printf(b"from C")
        self.calls += 1
        if self.calls == 2:
            raise KeyError("oops")
        if self.calls == 3:
            sys.exit(1)
        return policies.load("expert", position["game"]).move(position)
"""


def answers(cli, text, *flags):
    return [
        json.loads(line) for line in cli("move", "-", *flags, stdin=text.encode()).out.splitlines()
    ]


@pytest.mark.parametrize("policy", ["random", "expert"])
def test_different_openings_get_different_chances(policy):
    games = [envs.new_game("happy_families", seed=seed, dealer=3) for seed in range(200)]
    moves = [Adviser(policy).answer(game.position(0))["move"] for game in games]
    asked = collections.Counter(move["target"] for move in moves)
    assert all(40 < asked[seat] < 95 for seat in (1, 2, 3))


def test_a_seed_gives_the_answer_that_it_always_has():
    cards = [Adviser("random", seed).answer(POSITION)["move"]["card"] for seed in range(3)]
    assert cards == ["père Pêcheur", "père Pompier", "fils Musicien"]


def test_chance_depends_on_the_seed_and_not_on_the_spelling():
    game = after(30, "sept_familles")
    position = game.position(game.seat)
    respelt = {
        "Hand": [card.upper() for card in reversed(position["hand"])],
        "events": [
            {
                key: value.upper() if isinstance(value, str) else value
                for key, value in reversed(event.items())
            }
            for event in position["events"]
        ],
        "game": "7 Familles",
        "rules": {"next_turn": "left"},
        "seat": position["seat"],
        "dealer": position["dealer"],
        "version": 1,
    }
    plain, other = (
        [str(Adviser("random", seed).answer(given)["move"]) for seed in range(20)]
        for given in (position, respelt)
    )
    assert plain == other
    assert len(set(plain)) > 5


@pytest.mark.parametrize("request_id", [7, "é\ud800", None, 10**30, {"table": [1]}])
def test_an_id_comes_back_on_an_answer_and_on_an_error(cli, request_id):
    good, bad = POSITION | {"id": request_id}, POSITION | {"ID": request_id, "seat": 9}
    answer, error, plain = answers(cli, f"{json.dumps(good)}\n{json.dumps(bad)}\n{LINE}")
    assert answer == {"id": request_id} | plain
    assert (error["id"], "error" in error, "id" in plain) == (request_id, True, False)


def test_what_is_not_a_request_gets_an_error_line(cli):
    lines = ['{"id": NaN}', '{"id": 1, "Id": 2}', "[]", json.dumps(LINE), "null"]
    assert [list(answer) for answer in answers(cli, "\n".join(lines))] == [["error"]] * len(lines)


@pytest.mark.parametrize("indent", [2, "\t"])
def test_a_pretty_printed_position_gets_one_error_that_says_why(cli, indent):
    pretty = "\ufeff" + json.dumps(POSITION, indent=indent).replace("\n", "\r\n")
    first, second, third, last = answers(cli, f"{pretty}\n{pretty}\n nonsense\n{LINE}\n")
    assert "one line" in first["error"]
    assert second == first
    assert "one line" not in third["error"]
    assert "move" in last


def test_a_bot_that_prints_or_raises_breaks_no_answer(tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY_BOT)
    done = subprocess.run(
        [PARLOUR, "move", "-", "--policy", "noisy:Noisy"],
        input=(LINE + os.linesep) * 4,
        capture_output=True,
        text=True,
        cwd=tmp_path,
        check=True,
    )
    first, raised, exited, last = map(json.loads, done.stdout.splitlines())
    assert "move" in first
    assert "move" in last
    assert "noisy:Noisy" in raised["error"]
    assert "noisy:Noisy" in exited["error"]
    for noise in ("importing", "thinking", "from the descriptor", "from C"):
        assert noise in done.stderr


def test_a_lenient_position_gets_warnings_and_a_reason_on_request(cli):
    cut = POSITION | {"events": POSITION["events"][1:], "id": 7}
    refusal, answer = answers(
        cli, f"{json.dumps(cut)}\n{json.dumps(cut | {'strict': False})}", "--explain"
    )
    assert '"strict": false' in refusal["error"]
    assert answer.keys() == {"id", "move", "probabilities", "win_chance", "why", "warnings"}
    assert refusal["error"].startswith(answer["warnings"][0])


def test_a_position_with_no_log_gets_varied_answers_unless_a_seed_is_given():
    hand = envs.new_game("happy_families").cards[::4]
    snapshot = {"game": "happy_families", "seat": 0, "hand": hand, "sizes": [11] * 4}
    fresh, seeded = (
        {str(Adviser("random", seed).answer(snapshot)["move"]) for _ in range(20)}
        for seed in (None, 0)
    )
    assert len(fresh) > len(seeded) == 1


def test_a_bot_of_ours_that_raises_gets_an_error_line(cli, monkeypatch):
    expert = type(policies.load("expert", "sevens"))
    monkeypatch.setattr(expert, "advise", lambda *_: {}["oops"])
    errors = answers(cli, f"{LINE}\n{LINE}", "--policy", "expert")
    assert ["'expert' raised" in answer["error"] for answer in errors] == [True, True]


@pytest.mark.parametrize("flags", ["- --schema", "--schema --explain", "- --seed -1"])
def test_a_flag_that_can_have_no_effect_is_refused_at_the_start(cli, flags):
    result = cli("move", *flags.split())
    assert (result.code, result.out) == (2, "")
