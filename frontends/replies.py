"""Finding the move in a language model's reply.

A misread reply would change a score unnoticed, while a refused reply costs only a retry. So the
parser drops the model's thinking, and accepts three forms of answer: JSON, a labelled move, and a
move with only filler words. The last answer counts. Other text (prose) never supplies a move.
"""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from parlour.core.errors import fold, quote
from parlour.envs import IllegalMove, View
from parlour.envs.notation import refusal
from parlour.envs.positions.view import view_record
from parlour.envs.spec import Deck, Move

from .prompts import as_view

MOST_READ = 20_000  # Characters, from the end of a reply.

_THINKING = r"(?:\w+:)?(?:think|thinking|thought|reasoning|analysis|scratchpad)[>\]▷]"
_OPENS_THINKING = rf"[<\[◁]{_THINKING}|<\|begin_of_thought|<\|channel\|>analysis"
_CLOSES_THINKING = rf"[<\[◁]/{_THINKING}|<\|end_of_thought\|>|<\|channel\|>(?:final|commentary)"
_MARKUP = r"```(?:[a-z]+\n)?|</\w+>|<(?:function|invoke|tool)[^<>]*>|<\|\w+\|>|\\text"
_LABEL = "answer|move|choice|decision|action"
# A line break alone does not end a sentence, so that a heading stays with the list under it.
_SENTENCE_END = rf"""(?imx)
    (?<=[^\d][.!]) (?<!\bmr\.) (?<!\bmrs\.) \s  # A full stop, but not of "1." or "Mrs."
    | (?<=\0) (?!\W*\0)  # After JSON, unless more JSON follows
    | (?<![:\s\0]) \s*\n (?=\W{{0,9}} (?:\0 | I\b | (?:final\ |my\ )? (?:{_LABEL}) \W{{0,3}} :))
"""

# The next patterns read the output of `_words`, in which `C12` is a card and `J` is JSON.
_FILLER = (
    rf"(?:(?:{_LABEL}|i|i'll|i'm|i'd like|will|am|going|to|let's|my|the|is|best|final|play|playing"
    r"|ask|choose|pick|go with|for|from|card|please|so|therefore|okay|now|parameter|name|:"
    r"|do you have|if they have) )*"
)
_SEAT = r"(?:^|(?:\b(?:target|seat|player|ask) (?:: )?){1,2})(\d{1,3}) "
_LABELLED = rf"\bfinal answer (?:is|:) |^{_FILLER}(?:{_LABEL}) : "
_REJECTS = r"\b(?:not|\w+n't|never|avoid|bad|worst|example|like|or|pass|evaluate|alternative)"
_CORRECTS = r"""(?mx)  # Here, a card is one that could be played instead of the answer.
    ^(?:wait|actually|hm+|but|however|still|no(?!\ other)|hold\ on|is|would(?!\ you))\b
    | \b(?:sorry|mistake|wrong|after\ all|instead(?!\ of)|rather\ (?:play|ask)|let\ me\ (?!know))
    | (?:C\d+|seat\ \d)\ (?:\w+\ ){0,3} (?:better|smarter)
    | (?<!of\ ) (?<!than\ ) (?<!then\ ) (?<!for\ ) C\d+\ $  # As in 'Make that 9H'
    | ^i\ (?:will\ )? (?:play|ask\ seat\ \d\ for) (?!\ (?:it|th))  # Another card, or none
"""
_ANSWER_KEY = (
    rf"(?:(?:final|best|my|chosen|card to) ?)?(?:{_LABEL}|play|ask|card|play card)|arg\w*|param\w*"
    r"|(?:action )?input|(?:tool|function) ?(?:calls?)?|response|result|output|data"
)
_TARGET_KEY = r"(?:target|opponent|player|seat|from|to|ask)(?: ?(?:seat|player|id|number))?"


def parse_move(position: Mapping[str, Any] | View, reply: str) -> Move:
    """Read the last answer in a language model's reply, as a legal move that `Game.play` takes.

    Raises:
        IllegalMove: The answer is missing, unclear or illegal. The message can go to the model.
    """
    view = as_view(position)
    view.check_turn()
    if forced := view.forced_move():
        return forced
    if not isinstance(reply, str):
        raise IllegalMove(f"a reply is text, not {quote(reply)}")
    return _one_legal_move(_last_answer(_without_thinking(reply, view)[-MOST_READ:], view), view)


def _without_thinking(reply: str, view: View) -> str:
    if re.search(f"(?i){_OPENS_THINKING}|{_CLOSES_THINKING}", " ".join(view.rules.deck.cards)):
        return reply  # In this custom deck, such a tag is part of a card's name.
    rest = re.split(f"(?i){_CLOSES_THINKING}", reply)[-1]
    if re.search(f"(?i){_OPENS_THINKING}", rest):
        raise IllegalMove("the reply stopped while you were still thinking: be briefer")
    return rest


def _last_answer(text: str, view: View) -> list[Move]:
    """The moves in the last answer, or none if the prose after it puts it in doubt."""
    moves, answer, prose = list[Move](), "", ""
    for words, objects in _sentences(text, view):
        label = re.search(_LABELLED, words)
        found = _moves_in_words(words[label.end() if label else 0 :], view)
        if objects and not re.search(rf"{_REJECTS} (?:(?:play|{_LABEL}|is|would be|:) )*J", words):
            each = [_moves_in_json(value, view) for value in objects]
            found = [move for some in each for move in some] if all(each) else []
        if not (objects or label or found):
            prose += words + "\n"
            continue
        # An unlabelled answer may be only an alternative, so it must match the previous answer.
        replaces = label or re.match(rf"{_FILLER}J", words)
        moves, answer, prose = found if replaces or not found else found + moves, words, ""
    return [] if moves and prose and _casts_doubt(prose, answer, moves[0], view) else moves


def _casts_doubt(prose: str, answer: str, move: Move, view: View) -> bool:
    """Prose may follow only JSON or a "final" answer, and must not correct that answer."""
    legal = {view.rules.move_of(action, view.seat)["card"] for action in view.mask.nonzero()[0]}
    others = {_words(card, view) for card in legal} - {_words(move["card"], view)}
    prose = re.sub(r"C\d+ ", lambda card: card[0] if card[0] in others else "it ", prose)
    return not re.search(rf"final |(?:^|: ){_FILLER}J", answer) or bool(re.search(_CORRECTS, prose))


def _one_legal_move(moves: list[Move], view: View) -> Move:
    rules = view.rules
    if not moves:
        raise IllegalMove("the reply does not end in a move, written with no other words")
    if rules.spec.names_target and moves[0]["target"] is None:
        seats = {rules.move_of(legal, view.seat)["target"] for legal in view.mask.nonzero()[0]}
        if len(seats) > 1:
            raise IllegalMove("the reply does not say which seat to ask")
        moves = [move | {"target": min(seats)} for move in moves]
    action, *more = {rules.action_of({"type": rules.spec.move_type, **m}, view.seat) for m in moves}
    if more:
        raise IllegalMove("the reply names more than one move, and it is unclear which is final")
    move = rules.move_of(action, view.seat)
    if view.mask[action]:
        return move
    if "allowed" in view.position:
        raise IllegalMove(f"{json.dumps(move, ensure_ascii=False)} is not allowed here")
    raise IllegalMove(refusal(rules, view_record(view)[0], action))


def _sentences(text: str, view: View) -> Iterator[tuple[str, list[Any]]]:
    """Each sentence's words and JSON objects. A null character marks each object in the text."""
    text, objects = text.replace("\0", " "), list[Any]()
    while opening := re.search(r"""\{\s*(?:["']|\Z)""", text):
        value, rest = _read_json(text[opening.start() :])
        text = f"{text[: opening.start()]}\0{rest}"
        objects.append(value)
    text = re.sub(r"\\boxed|<answer>", "\nanswer: ", re.sub(_MARKUP, " ", text))
    # A final answer stops at the end of its line, even if it has no full stop.
    text = re.sub(r"(?i)final answer\W{0,3}:[ *]*\w.*", r"\g<0>. ", text)
    for sentence in re.split(_SENTENCE_END, text):
        if words := _words(sentence, view):
            yield words, [objects.pop(0) for _ in range(sentence.count("\0"))]


def _read_json(text: str) -> tuple[Any, str]:
    """The object that starts the text, as a tuple of its fields, and the text that follows it."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=tuple)
    first, brace, rest = text.partition("}")
    repaired = first.replace("'", '"').rstrip(", \r\n") + brace + rest  # Allow Python's syntax.
    for attempt in (text, repaired):
        try:
            value, end = decoder.raw_decode(attempt)
            return value, attempt[end:]
        except (ValueError, RecursionError):
            continue
    return None, "" if "{" in first[1:] else rest  # No part of a broken object is an answer.


def _moves_in_json(value: Any, view: View, depth: int = 0) -> list[Move]:
    if isinstance(value, str) and value.startswith("{"):  # A tool call's arguments.
        value = _read_json(value)[0]
    if isinstance(value, str):
        return _moves_in_words(_words(value, view), view)
    if not isinstance(value, list | tuple) or depth > 20:
        return []
    if isinstance(value, list):
        return [move for part in value for move in _moves_in_json(part, view, depth + 1)]
    fields = [(fold(key), part) for key, part in value]
    kinds = [str(part) for key, part in fields if key in ("type", "name", "action")]
    if any(re.match(_REJECTS, kind) for kind in kinds):
        return []
    seats = [_seat(part) for key, part in fields if re.fullmatch(_TARGET_KEY, key)]
    seats = [seat for seat in seats if seat != view.seat] or seats or [None]
    cards = [part for key, part in fields if key == "card" and isinstance(part, str)]
    inner = [part for key, part in fields if re.fullmatch(_ANSWER_KEY, key) and part not in cards]
    moves = [{"target": seat, "card": card} for card in cards for seat in seats]
    return moves + _moves_in_json(inner, view, depth + 1)


def _seat(value: Any) -> Any:
    match = isinstance(value, str) and re.fullmatch(_SEAT, f"{fold(value)} ")
    return int(match[1]) if match else value


def _moves_in_words(words: str, view: View) -> list[Move]:
    """Pair each named seat with each named card. Return nothing if any other word is not filler."""
    seats: list[Any] = [*map(int, re.findall(_SEAT, words))] if view.rules.spec.names_target else []
    rest = re.sub(r"C\d+ ", "", re.sub(_SEAT, "", words) if seats else words)
    rest = rest.removesuffix("? ") if "do you have" in rest else rest
    if not re.fullmatch(_FILLER, rest):
        return []
    cards = [view.rules.deck.cards[int(card)] for card in re.findall(r"C(\d+)", words)]
    return [{"target": seat, "card": card} for card in cards for seat in seats or [None]]


def _words(text: str, view: View) -> str:
    """The words, normalised by `fold` and without Markdown. A space follows each word."""
    cards = view.rules.deck.spellings
    # The English words "as", "ah", "ad" and "a heart" must not be read as aces.
    text = re.sub(r"\b(?:[Aa][dhs]|[Aa](?= heart| diamond| club| spade))\b", "an", text)
    text = _card_names(view.rules.deck).sub(lambda name: f" C{cards[name[0]]} ", fold(text))
    words = re.findall(r"""\w+(?:'\w+)*|[^\s*`"'(){}\[\]<>$#!\\]""", text.replace("=", ":"))
    return "".join(f"{word} " for word in words).replace("\0", "J")


@functools.lru_cache(maxsize=64)
def _card_names(deck: Deck) -> re.Pattern[str]:
    longest_first = sorted(deck.spellings, key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")
