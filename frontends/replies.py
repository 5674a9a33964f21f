"""Finding the move in a language model's reply.

A wrong guess changes a score without a trace, while a refusal only costs a retry. So only three
forms are answers: JSON, a labelled move, and a move with nothing but filler words. The last answer
counts. Other prose never supplies a move, but it can put an answer in doubt, which is then refused.
"""

import contextlib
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

MOST_READ = 10_000  # Characters outside JSON, from the end of a reply.

_TAG = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|analysis|scratchpad)[>\]▷]"
_THINKING = rf"[<\[◁]{_TAG}|<\|begin_of_thought|<\|channel\|>analysis"
_THOUGHT = rf"[<\[◁]/{_TAG}|<\|end_of_thought\|>|<\|channel\|>(?:final|commentary)"
_TIDYING = {
    r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]": "item ",
    r"\\boxed|<answer>": "\nanswer: ",
    r"```(?:[a-z_]+$)?|<(?:/\w+|(?:function|invoke|tool)[^<>]*+)>|<\|\w+\|>|\\text\w*": " ",
    # A label or a heading belongs to the next line, and the fields of a move belong together.
    r"(:[*_ ]*+|^#.*+|<parameter[^<>]*+>)\s++": r"\1 ",
    r"(?:\n(?:item )?|item )(?=\W{0,9}(?:parameter\W(?:name\W+)?)?(?:card|target)\W*[:=>])": " ",
}
_SENTENCE_END = r"(?<=[.!?;\0])(?<!\b[Mm]r\.)(?<!\b[Mm]rs\.)\s|\bbecause\b|, (?:so|therefore)\b"

# These patterns read folded words, in which `C12` is a card and `J` is a JSON object.
_LABELS = "answer|move|choice|decision|action"
_FILLER = (
    rf"(?:(?:{_LABELS}|i|i'll|i'm|will|(?:i'd|would) like|am|going|to|let's|my|the|is|best|final"
    r"|play|playing|ask|asking|choose|pick|go with|for|from|card|please|so|therefore|ok|okay|now|or"
    r"|and|actually|wait|type|parameter|name|:|(?:do|if) (?:you|they) have) )*"
)
_LABEL = rf"\bfinal answer (?:is|:) |^(?:item )?{_FILLER}(?:{_LABELS})(?: is)? : "
_SEAT = r"(?:^|\b(?:(?:target|seat|player|opponent|ask|from)(?: number| :)? ?)+)(\d{1,3}) "
_I_PLAY = r"\b(?:i|i'll|i'm|let's) (?:will |am |going to )*(?:play|ask|choose|pick|go)(?:ing)? "
_NEGATIVE = (
    r"\b(?:not|\w+n't|never|avoid|bad|wors[et]|wrong|illegal|reject|consider|alternat|example"
    r"|previous|next turn|later|could|than|instead of|keep|hold|save|pass|evaluat|if\b)\w*"
)
_IS_WRONG = r"(?:is|was|would be) (?:a )?(?:wrong|illegal|mistake|blunder|bad)"
_RETRACTION = (
    r"^(?:oh )?(?:wait|actually|hmm+|oops|sorry|but|however|correction|edit|update|on reflection"
    r"|hold on|i mean|is|would(?! you)|no(?! other)) |second thought|scratch that|my mind"
    rf"|let me (?!know|explain)|(?:that|this) {_IS_WRONG}|{_I_PLAY}(?:$|\d|seat \d for (?!C|it|th))"
)
_PREFERENCE = (
    rf"(?:{_I_PLAY}|\b(?:better|best|prefer|rather|should|switch) ){_FILLER}(?:seat \d {_FILLER})?"
    r"C\d+|(?:C\d+|seat \d) (?:[a-z]+ ){0,3}(?:better|best|safer|smarter|stronger|instead(?! of))"
)
_ANSWER_KEY = (
    rf"(?:(?:final|best|my|chosen|selected|card to) ?)?(?:{_LABELS}|play|ask|card)|arguments|args"
    r"|parameters|(?:action )?input|(?:tool|function) ?(?:calls?)?|content|response|result|data"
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
    rules, text = view.rules, reply.replace("\0", " ")
    # A tag does not mark thinking if a custom deck has it in a card's name.
    if not re.search(f"(?i){_THINKING}|{_THOUGHT}", " ".join(rules.deck.cards)):
        text = re.split(f"(?i){_THOUGHT}", text)[-1]
        if re.search(f"(?i){_THINKING}", text):
            raise IllegalMove("the reply stopped while you were still thinking: be briefer")
    if not (moves := _last_answer(text, view)):
        raise IllegalMove("the reply does not end in a move, written with no other words")
    if rules.spec.names_target and moves[0]["target"] is None:
        seats = {rules.move_of(legal, view.seat)["target"] for legal in view.mask.nonzero()[0]}
        if len(seats) > 1:
            raise IllegalMove("the reply does not say which seat to ask")
        moves = [move | {"target": min(seats)} for move in moves]
    action, *more = {rules.action_of({"type": rules.spec.move_type, **m}, view.seat) for m in moves}
    if more:
        raise IllegalMove("the reply names more than one move, and it is unclear which is final")
    if view.mask[action]:
        return rules.move_of(action, view.seat)
    if "allowed" in view.position:
        move = json.dumps(rules.move_of(action, view.seat), ensure_ascii=False)
        raise IllegalMove(f"{move} is not allowed here")
    raise IllegalMove(refusal(rules, view_record(view)[0], action))


def _last_answer(text: str, view: View) -> list[Move]:
    """The moves that the reply may finally mean. Any number but one is a reason to refuse it."""
    moves, rivals, prose, answer, firmness = list[Move](), list[Move](), list[str](), "", 0
    for words, objects, stands_alone in _sentences(text, view.rules.deck):
        moves = [] if re.search(_RETRACTION, words) else moves
        label = re.search(_LABEL, words)
        found = _moves_in_words(words[label.end() if label else 0 :], view)
        if objects:
            is_rejected = re.search(rf"{_NEGATIVE} {_FILLER}(?:(?:would )?be )?J", words)
            found = [] if is_rejected else _moves_in_json(objects, view)
        # 0: a move alone, 1: "I play", 2: JSON or a label, 3: either of those, called final.
        firm = 2 + ("final " in words) if objects or label else bool(re.search(_I_PLAY, words))
        if firm < 2 and not (found and (firm or stands_alone)):
            prose.append(words)
            continue
        # An answer that is no firmer than the one before may be the next item of a list.
        rivals = moves if firm <= firmness and firm < 3 else []
        if not (firm > 1 and prose and re.match(rf"{_FILLER}(?:[CJ]|{_SEAT})", words)):
            found, rivals = found and found + rivals, []
        moves, prose, answer, firmness = found, [], words, firm
    if not prose or not moves:
        return moves
    if firmness < 3 and not re.search(rf"(?:^|: ){_FILLER}J", answer):
        # The prose after it may weigh this move against others, or may have been cut off.
        doubt = re.search(rf"C\d|\?|{_NEGATIVE}|\b(?:but|however|would)\b", "".join(prose))
        return [] if doubt or not firmness or not re.search(r"[.!]\W*$", text) else moves + rivals
    own = view.rules.deck.spellings.get(fold(moves[0]["card"][:200]))
    if re.search(rf"C{own} {_IS_WRONG}|(?:not|n't) play {_FILLER}C{own} ", "".join(prose)):
        return []
    legal = [view.rules.move_of(action, view.seat)["card"] for action in view.mask.nonzero()[0]]
    for words in prose:
        if not re.search(r"\b(?:next|later|then|after\w*|if|once|when)\b", words):  # Not a plan.
            preferred = " ".join(re.findall(_PREFERENCE, words))
            seats = [*map(int, re.findall(r"seat (\d)", preferred))]
            rivals = rivals + [moves[0] | {"target": seat} for seat in seats]
            rivals += [moves[0] | {"card": c} for c in _cards_in(preferred, view) if c in legal]
    return moves + rivals


def _sentences(text: str, deck: Deck) -> Iterator[tuple[str, list[Any], bool]]:
    """Each sentence's words, its JSON, and whether it fills a line that continues no other."""
    text, objects = _without_json(text)
    text, previous = text[-MOST_READ:], "."
    del objects[: len(objects) - text.count("\0")]
    for pattern, replacement in _TIDYING.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE | re.MULTILINE)
    for line in filter(None, map(str.strip, text.splitlines())):
        sentences = [*filter(None, (_words(part, deck) for part in re.split(_SENTENCE_END, line)))]
        stands_alone, previous = len(sentences) == 1 and not previous[-1].isalnum(), line
        for words in sentences:
            yield words, [objects.pop(0)] if "J" in words else [], stands_alone


def _without_json(text: str) -> tuple[str, list[Any]]:
    """The text with a null character in place of each JSON object, and the objects."""
    parts, objects, end = list[str](), list[Any](), 0
    while opening := re.compile(r"""\{\s*(?:["']|\Z)""").search(text, end):
        parts.append(text[end : opening.start()])
        depth, end = 0, len(text)
        for token in re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]').finditer(text, opening.start()):
            if not (depth := depth + (token[0] == "{") - (token[0] == "}")):
                end = token.end()
                break
        objects.append(_loaded(text[opening.start() : end]))
    return "\0 ".join([*parts, text[end:]]), objects


def _loaded(source: str) -> Any:
    """An object as a tuple of its fields, so that a repeated key is seen. Python's syntax works."""
    for attempt in (source, re.sub(r",\s*+\}", "}", source.replace("'", '"'))):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(attempt, strict=False, object_pairs_hook=tuple)
    return None


def _moves_in_json(value: Any, view: View, depth: int = 0) -> list[Move]:
    if isinstance(value, str) and value.lstrip().startswith("{"):  # A tool call's arguments.
        value = _loaded(value)
    if isinstance(value, str):
        return _moves_in_words(_words(value[:MOST_READ], view.rules.deck), view)
    if not isinstance(value, list | tuple) or depth > 20:
        return []
    if isinstance(value, list):
        return [move for part in value for move in _moves_in_json(part, view, depth + 1)]
    fields = [(fold(key[:99]), part) for key, part in value]
    kinds = [part for key, part in fields if key in ("type", "name", "action")]
    if any(isinstance(kind, str) and re.match(_NEGATIVE, kind.lower()) for kind in kinds):
        return []
    seats = [_seat(part) for key, part in fields if re.fullmatch(_TARGET_KEY, key)]
    seats = [seat for seat in seats if seat != view.seat] or seats or [None]
    cards = [part for key, part in fields if key == "card" and isinstance(part, str)]
    answers = [part for key, part in fields if re.fullmatch(_ANSWER_KEY, key) and part not in cards]
    if len(fields) == 1 and type(fields[0][1]) is tuple and not re.search(_NEGATIVE, fields[0][0]):
        answers = [fields[0][1]]
    moves = [{"target": seat, "card": card} for card in cards for seat in seats]
    return moves + _moves_in_json(answers, view, depth + 1)


def _seat(value: Any) -> Any:
    match = isinstance(value, str) and re.fullmatch(_SEAT, fold(value[:99]) + " ")
    return int(match[1]) if match else value


def _moves_in_words(words: str, view: View) -> list[Move]:
    """Every pair of a card and a seat that is named, or nothing if any other word is not filler."""
    seats = [*map(int, re.findall(_SEAT, words))] if view.rules.spec.names_target else []
    rest = re.sub(_SEAT, "", words) if seats else words
    filler = _FILLER + r"(?:\? )?" * ("you have" in words)
    if words.endswith(("or ", "and ")) or not re.fullmatch(filler, re.sub(r"C\d+ ", "", rest)):
        return []
    return [{"target": s, "card": card} for card in _cards_in(words, view) for s in seats or [None]]


def _cards_in(words: str, view: View) -> list[str]:
    return [view.rules.deck.cards[int(card)] for card in re.findall(r"C(\d+)", words)]


def _words(text: str, deck: Deck) -> str:
    """Folded words without Markdown, each followed by a space."""
    text = re.sub(r"\b(?:[Aa][dhs]|[Aa](?= heart| diamond| club| spade))\b", "an", text)  # No ace.
    text = _names(deck).sub(lambda name: f" C{deck.spellings[name[0]]} ", fold(text)[-MOST_READ:])
    words = re.findall(r"""\w+(?:'\w+)*|[^\s*`"“”'(){}\[\]<>$#!;\\]""", text.replace("=", ":"))
    return "".join(f"{word} " for word in words).replace("\0", "J")


@functools.lru_cache(maxsize=64)
def _names(deck: Deck) -> re.Pattern[str]:
    longest_first = sorted(deck.spellings, key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")
