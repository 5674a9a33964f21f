import contextlib
import random
import time

import pytest
from helpers import ask, stacked

from parlour import envs
from parlour.frontends import parse_move, prompt

ASKING = envs.read_position(
    stacked("happy_families", [["Mr Bun", "Mr Dip"], *[[]] * 3]).position(0)
)
SEVENS = envs.read_position(
    {
        "game": "sevens",
        "strict": False,
        "seat": 0,
        "table": ["7H", "2S", "3S", "4S", "5S", "6S", "7S"],
    }
    | {"sizes": [5, 14, 13, 13], "hand": ["6H", "8H", "9H", "AS", "KD"]}
)
RIGHT, WRONG = '{"target": 2, "card": "Miss Bun"}', '{"target": 1, "card": "Miss Dip"}'


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"\ufeff```json\r\n{RIGHT}\r\n```",
        '{"type": "ask", "Card": "miss bun", "Target": "Seat 2"}',
        '{"action": "ask", "player": "2", "card": "Miss Bun"}',
        '{"type": "ask", "seat": 0, "target": 2.0, "card": "Miss Bun"}',
        f'{{"considered": [{WRONG}], "move": {RIGHT}, "why": "I ask seat 1 for Miss Dip"}}',
        f'{{"name": "ask", "arguments": {RIGHT}}}',
        '{"why": "Seat 1 lacks Miss Dip", "answer": "ask seat 2 for Miss Bun"}',
        "{'type': 'ask', 'target': 2, 'card': 'Miss Bun'}",
        '{\n  "type": "ask",\n  "target": 2,\n  "card": "Miss Bun",\n}',
        '{"target": seat 2, "card": "Miss Bun"}',
        "Final answer:\n- **Target:** Seat 2\n- **Card:** Miss Bun",
        'ask(target=2, card="Miss Bun")',
        "I ask seat 2 for Miss Bun.",
        "ASK PLAYER TWO FOR MISS. BUN",
        "ask 2 for Miss Bun the Baker's Daughter",
        "2 Miss Bun",
        "Seat 2, do you have Miss Bun?",
        "Miss Bun from seat #2, please!",
        "I'll ask seat 2 if they have Miss Bun",
        "As seat 0, holding Mr Bun, I will ask the second player (seat 2) for **Miss Bun**.",
        "Since seat 1 asked for Mrs Dip, I ask for Miss Bun from seat 2, as seat 3 lacks it.",
        "I ask seat 2 for Miss Bun to go with my Mr Bun.",
        "<answer>seat 2, Miss Bun</answer>",
        f"<think>{WRONG}</think>\n\nseat 2 for Miss Bun",
        f"Final answer: {WRONG}</think>Miss Bun from seat 2 seems best",
        f"First try:\n{WRONG}\nBetter:\n{RIGHT}",
        f"{WRONG}\nActually, I'll ask seat 2 for Miss Bun.",
        f"{WRONG}\nAfter more thought, my final answer is to ask seat 2 for Miss Bun",
        f"I ask seat 1 for Miss Dip. No.\n{RIGHT}",
        f"{RIGHT}\nIf that works, I will ask seat 1 for Miss Dip. That is my final answer.",
        f"{RIGHT}\nThen I ask seat 1 for Miss Dip. I ask seat 2 because it asked for Mrs Bun.",
        f"I choose {RIGHT} and not {WRONG}",
        "I could ask seat 1 for Miss Dip, but I ask seat 2 for Miss Bun.",
        "I ask seat 2 for Miss Bun rather than seat 1 for Miss Dip.",
        "Final answer: ask seat 2 for Miss Bun\n(I won't ask seat 1 for Miss Dip.)",
    ],
)
def test_an_ask_as_models_write_it(reply):
    assert parse_move(ASKING, reply) == ask(2, "Miss Bun")


@pytest.mark.parametrize(
    "reply",
    [
        "8h",
        "I play ♥8",
        "**8♥️**",
        '{"card": "eight of hearts"}',
        '{"move": "8H"}',
        r"$\boxed{8H}$",
        "Ah, I'd play the Eight of Hearts as it's a heart and a spade can wait.",
        "It's 8 of hearts.",
        "I play 8H because it opens 9H.",
        "I play 8H to free cards such as 9H.",
        "I play 8H to free 9H later. 9H is then safe.",
        "I play the eight of hearts (8H). I'll play 9H next turn.",
        "8H, not 6H",
        "Seat 0 plays 8H.\nSeat 1 plays 6H.",
        "8H is better than 6H",
        "8H. It opens 9H.",
        "I could play 6H. 8H is better.",
        "I play 6H. No wait, 8H.",
        "I play 6H.\nActually, 8H looks safer.",
        "Instead of 6H I will play 8H",
        "Options:\n1. Play 6H\n2. Play 8H\n3. Play AS\n\nThe best move is 8H. This move is safe.",
        "Answer:\n\n8H\n\nThe others were:\n- 6H\n- AS",
        "Should I play 6H? 8H seems best. I'll play it.",
    ],
)
def test_a_play_as_models_write_it(reply):
    assert parse_move(SEVENS, reply) == {"type": "play", "card": "8H"}


@pytest.mark.parametrize("reply", ["AS", "I play as", "As", "I play A♠ now", "a of spades"])
def test_an_ace_that_is_also_a_word(reply):
    assert parse_move(SEVENS, reply)["card"] == "AS"


@pytest.mark.parametrize(
    ("view", "reply", "words"),
    [
        (SEVENS, "", "does not end in a move"),
        (SEVENS, None, "a reply is text"),
        (SEVENS, "As a language model, I have a heart of stone", "does not end in a move"),
        (SEVENS, "I won't play 8H.", "does not end in a move"),
        (SEVENS, "Seat 1 plays 8H.\nSeat 0 plays", "does not end in a move"),
        (SEVENS, "I play 6H or 8H.", "more than one move"),
        (SEVENS, "I hold 6H, 8H and 9H", "more than one move"),
        (SEVENS, "<think>I play 8H. Or", "still thinking"),
        (SEVENS, "I play 8H. Final answer: 9H", r"9H: it does not fit.*6H, 8H, AS"),
        (SEVENS, "I play 8H. I play 11H", "does not end in a move"),
        (SEVENS, 'I play 8H. {"type": "pass"}', "does not end in a move"),
        (SEVENS, "I play 8H. Final answer: pass", "does not end in a move"),
        (SEVENS, '{"card": ["8H"]}', "a card is a name"),
        (ASKING, f"[{WRONG}, {RIGHT}]", "more than one move"),
        (ASKING, "I ask seat 1 or 2 for Miss Bun", "more than one move"),
        (ASKING, "I ask for Miss Bun", "which seat"),
        (ASKING, "Seat 2 asked for Miss Bun.", "does not end in a move"),
        (ASKING, f"{RIGHT} I ask seat 2 for Miss Bum", "does not end in a move"),
        (ASKING, f'{RIGHT}\n{{"target": 2, "card": "Miss Bum"}}', "nearest: Miss Bun"),
        (ASKING, f"{RIGHT}\nFinal answer: ask seat 2 for Mr Bun", "it holds that card"),
        (ASKING, "I ask seat 0 for Miss Bun", "itself"),
        (ASKING, "I ask seat 12 for Miss Bun", "from 0 to 3"),
        (ASKING, '{"target": true, "card": "Miss Bun"}', "from 0 to 3"),
    ],
)
def test_a_refusal_says_why_and_never_falls_back_on_an_earlier_move(view, reply, words):
    with pytest.raises(envs.IllegalMove, match=words):
        parse_move(view, reply)


@pytest.mark.parametrize("view", [ASKING, SEVENS])
def test_an_echo_of_the_prompt_is_no_move(view):
    with pytest.raises(envs.IllegalMove):
        parse_move(view, prompt(view))


def test_a_seat_that_can_only_knock_knocks():
    position = dict(SEVENS.position, hand=["KD"], sizes=[1, 14, 15, 15])
    assert "you must pass" in prompt(position)
    assert parse_move(position, "Knock knock") == {"type": "pass"}


FILLERS = ["x", " ", "{", '{"a":', '{"move":', '{"', "[", "\n", "1", "1 ", "seat ", "seat 1 or "]
FILLERS += ["Miss Bun ", "8H ", "i will ", "to ", "not ", ".", "é", "\ufdfa", "<think></think>"]


@pytest.mark.parametrize("filler", FILLERS)
def test_a_megabyte_is_read_or_refused_at_once(filler):
    ramble = filler * (2**20 // len(filler))
    started = time.process_time()
    assert parse_move(ASKING, f"{ramble}\n.\nFinal answer: {RIGHT}") == ask(2, "Miss Bun")
    for view in (ASKING, SEVENS):
        with contextlib.suppress(envs.IllegalMove):
            parse_move(view, ramble)
    assert time.process_time() - started < 1


PIECES = [RIGHT, "8H", "Miss Bun", "seat 2", "I ask", "answer:", '{"card":', '{"move":', "}", "\n"]
PIECES += ["\ue0027", r'"\ue0027"', "J0", "C99", "N1", "\ud800", "²", "٢", "<think>", "null", "."]


def test_any_text_gives_a_legal_move_or_a_printable_refusal():
    chance = random.Random(0)
    for view in [ASKING, SEVENS] * 200:
        reply = chance.choice(["", " "]).join(chance.choices(PIECES, k=chance.randrange(8)))
        try:
            assert view.mask[view.rules.action_of(parse_move(view, reply), view.seat)]
        except envs.IllegalMove as error:
            assert str(error).isprintable()
