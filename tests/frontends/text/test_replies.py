import random

import pytest
from helpers import ask
from model_replies import (
    ASKING,
    AWKWARD,
    BUN,
    CLEAR_JSON,
    CLEAR_WORDS,
    DIP,
    MEANT,
    NO_ANSWER,
    SEVENS,
    listed,
    move_in,
)

from parlour import envs
from parlour.frontends import parse_move, prompt


def test_clear_answers_are_never_refused():
    clear = listed(CLEAR_JSON, CLEAR_WORDS)
    assert [reply for view, reply in clear if move_in(view, reply) != MEANT[view.rules.game]] == []


def test_an_awkward_reply_is_read_as_it_was_meant_or_refused():
    read = {
        reply: (move_in(view, reply), MEANT[view.rules.game]) for view, reply in listed(AWKWARD)
    }
    assert [reply for reply, (move, meant) in read.items() if move not in (None, meant)] == []


def test_a_reply_without_a_finished_answer_is_refused():
    assert [reply for view, reply in listed(NO_ANSWER) if move_in(view, reply)] == []


@pytest.mark.parametrize("reply", ["AS", "I play A♠ now", "a of spades", '{"card": "as"}'])
def test_an_ace_that_is_also_a_word(reply):
    table = ["2S", "3S", "4S", "5S", "6S", "7S"]
    position = {"game": "sevens", "strict": False, "seat": 0, "table": table}
    position |= {"hand": ["AS", "8S"], "sizes": [2, 14, 15, 15]}
    assert parse_move(position, reply)["card"] == "AS"


def test_the_seat_may_be_left_out_if_only_one_can_be_asked():
    game = envs.new_game("happy_families", players=2, seed=0)
    move = game.legal_moves()[0]
    assert parse_move(game.position(game.seat), f"I ask for {move['card']}") == move


@pytest.mark.parametrize(
    ("view", "reply", "words"),
    [
        (SEVENS, "", "does not end in a move"),
        (SEVENS, None, "a reply is text"),
        (SEVENS, "Final answer: 6H, 9H", "more than one move"),
        (SEVENS, "<think>I play 9H. Or", "still thinking"),
        (SEVENS, "I play 9H. Final answer: 10H", r"10H: it does not fit.*6H, 9H, 7D"),
        (ASKING, f"[{DIP}, {BUN}]", "more than one move"),
        (ASKING, "I ask for Miss Bun", "which seat"),
        (ASKING, f'{BUN}\n{{"target": 2, "card": "Miss Bum"}}', "nearest: Miss Bun"),
        (ASKING, f"{BUN}\nFinal answer: ask seat 2 for Mr Bun", "it holds that card"),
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
    position = dict(SEVENS.position, hand=["KD"], sizes=[1, 15, 16, 16])
    assert "you must pass" in prompt(position)
    assert parse_move(position, "Knock knock") == {"type": "pass"}


FILLERS = ["x", " ", "{", '{"a":', '{"move":', '{"', "[", "\n", "1", "1 ", "seat ", "seat 1 or "]
FILLERS += ["Miss Bun ", "9H ", "i will ", "best ", "not ", ".", "é", "\ufdfa", "<think></think>"]


@pytest.mark.parametrize("filler", FILLERS)
def test_a_runaway_reply_is_refused_and_hides_no_later_answer(filler):
    ramble = filler * (2**17 // len(filler))
    assert move_in(ASKING, ramble) is None
    assert move_in(ASKING, f"{BUN}\n{ramble[:9000]}") in (None, ask(2, "Miss Bun"))
    if "{" not in filler:  # JSON that never closes makes the whole reply unfinished.
        assert parse_move(ASKING, f"{ramble}\n.\nFinal answer: {BUN}") == ask(2, "Miss Bun")


PIECES = [BUN, "9H", "Miss Bun", "seat 2", "I ask", "answer:", '{"card":', '{"move":', "}", "\n"]
PIECES += ["\0", r'"\u0000"', "J", "C99", "N1", "\ud800", "²", "٢", "<think>", "null", "."]


def test_any_text_gives_a_legal_move_or_a_printable_refusal():
    chance = random.Random(0)
    for view in [ASKING, SEVENS] * 200:
        reply = chance.choice(["", " "]).join(chance.choices(PIECES, k=chance.randrange(8)))
        try:
            assert view.mask[view.rules.action_of(parse_move(view, reply), view.seat)]
        except envs.IllegalMove as error:
            assert str(error).isprintable()
