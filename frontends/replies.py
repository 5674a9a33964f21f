"""Finding the move in a language model's reply.

The reply is folded to lower-case words, in which `C12` stands for a card, `N2` for a number and
`J0` for a move in JSON. Its sentences can then be read by the same patterns, whatever the deck.
"""

import functools
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from parlour.core.errors import fold, quote
from parlour.envs import IllegalMove, View
from parlour.envs.notation import refusal
from parlour.envs.positions.view import view_record
from parlour.envs.spec import Deck, Move

from .prompts import as_view

MOST_READ = 10_000  # Characters, from the end of a reply.

_THINKING = re.compile(r"<(/?)(?:think|thinking|reasoning)>", re.IGNORECASE)
_ANSWER_KEYS = ("final_answer", "answer", "move", "action")
_TARGET_KEYS = ("target", "target_seat", "player", "opponent", "from", "seat")
# `fold` drops full stops and line ends, so private-use characters stand in for them and for JSON.
_DOT, _BREAK, _JSON = "\ue000", "\ue001", "\ue002"
_TOKEN = re.compile(rf"{_JSON}\d+|\w+(?:'\w+)*|\S")
_LIST_ITEM = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]", re.MULTILINE)
# "Target: 2" and "Card: Mrs Bun" are one move, though on two lines.
_FIELD_BREAK = re.compile(
    r"\n(?=[^\w\n]*(?:item )?\W{0,3}(?:card|target)\W{0,3}[:=])", re.IGNORECASE
)
# English words that would be aces, unless they end a sentence.
_NO_ACE = re.compile(r"\b(?:[Aa][dhs](?=,? +\S)|[Aa](?= +(?:heart|diamond|club|spade)\b))")
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven")

_SEAT = r"(?:seat|player|target|opponent)"
_ITEM = rf"(?:[CJ]\d+|(?:{_SEAT} (?:number |is )?){{0,2}}N\d+)"
_GLUE = r"(?:or|and|for|from|the|card|please|item|(?:do|if|whether) (?:you|they|it) ha(?:ve|s))"
_NAMED = rf"{_ITEM}(?: (?:{_GLUE} )*{_ITEM})*"  # Cards and seats that are named in one breath.
_LABELS = ("answer", "move", "choice", "decision", "action", "boxed")
_WILL = r"(?:will|shall|should|must|am|going|have|want|decide|choose|like|to|now|just)"
_VERB = r"(?:play|playing|lead|ask|asking|request|choose|pick|select|go with|going with)"
# What comes before a move that is meant: a label, "I play", or nothing for JSON or a move alone.
_COMMITS = re.compile(
    rf"(?P<final>(?:\bfinal|^my|^the|^) ?answer is)|\b(?:{'|'.join(_LABELS)})(?: is|(?= {_ITEM}))"
    rf"|(?:^|\b(?:i|i'll|i'm|i'd|let's|let me) )(?:{_WILL} )*{_VERB}\b"
    rf"|(?=\bJ\d)|^(?=(?:type \w+ )?(?:the |card )?{_NAMED}(?: please)?$)"
)
# What follows those words where a move is meant, but its card is unknown.
_MISNAMED = re.compile(rf" (?:the )?\d| {_ITEM} for (?!it\b|th(?:at|is|em)\b)")
_REJECTED = re.compile(rf" ?\b(?:not|than|instead of|over) (?:the )?{_NAMED}")
_DENIAL = re.compile(r"\b(?:not|never|cannot|\w+n't|avoid|keep|asked|played|illegal)\b")
# Before and after a move, these make it only a possibility or a plan.
_HEDGE = re.compile(
    r"\b(?:if|could|might|maybe|item|otherwise|next|later|then|after th(?:at|is))\b|should $"
)
_LATER = re.compile(r"(?: (?:on|in|my|the|a))* (?:next|later|after\w*|when|once|future)\b")
_SECOND_THOUGHT = re.compile(r"(?:hmm |oh |no )*(?:actually|wait|on second|correction|instead)\b")
_CLAUSE_END = re.compile(r"\.|\b(?:so|but|therefore|because|since|which)\b|(?<=J\d) (?!or |and |J)")


def parse_move(position: Mapping[str, Any] | View, reply: str) -> Move:
    """Read a move as a language model writes it: JSON or plain words, after any thinking aloud.

    Args:
        position: The position that the model was asked about, or its view.
        reply: The model's text. Where it names several moves, the final answer counts.

    Returns:
        The move, which is legal, as `Game.play` takes it.

    Raises:
        IllegalMove: The final answer is missing, unclear or illegal. The message says which, in
            words that can go back to the model.
    """
    view = as_view(position)
    view.check_turn()
    if forced := view.forced_move():
        return forced
    if not isinstance(reply, str):
        raise IllegalMove(f"a reply is text, not {quote(reply)}")
    rules, objects = view.rules, list[Move]()
    text = _without_thinking(reply, rules.deck)[-MOST_READ:]
    words = _symbols(_without_json(text, objects), view)
    action = rules.action_of(_move_in(*_final_answer(words, view.seat), objects, view), view.seat)
    move = rules.move_of(action, view.seat)
    if view.mask[action]:
        return move
    if "allowed" in view.position:
        raise IllegalMove(f"{json.dumps(move, ensure_ascii=False)} is not allowed here")
    raise IllegalMove(refusal(rules, view_record(view)[0], action))


def _without_thinking(reply: str, deck: Deck) -> str:
    if any(map(_THINKING.search, deck.cards)):  # Then a tag may be a card's name.
        return reply
    *earlier, last = _THINKING.split(reply)
    if earlier and not earlier[-1]:
        raise IllegalMove("the reply stopped while you were still thinking: be briefer")
    return last if last.strip() or not earlier else earlier[0]


def _without_json(text: str, objects: list[Move]) -> str:
    """The text with a mark in place of each move in JSON, which is added to `objects`."""
    text, decoder = re.sub(f"[{_DOT}-{_JSON}]", " ", text), json.JSONDecoder(strict=False)
    parts, done = list[str](), 0
    for opening in re.finditer(r'\{\s*"', text):
        if (start := opening.start()) < done:
            continue
        try:
            value, end = decoder.raw_decode(text, start)
            answer = _answer_in(value)
        except ValueError:
            continue
        except RecursionError:  # No answer is nested so deep, and each retry would be as slow.
            parts, done = [*parts, text[done:start]], start + 500
            continue
        if isinstance(answer, dict):
            parts += [text[done:start], f" {_JSON}{len(objects)} "]
            objects.append(answer)
            done = end
        elif answer is not None:
            parts += [text[done:start], f"\nAnswer: {answer.replace(_JSON, ' ')}\n"]
            done = end
    return "".join(parts) + text[done:]


def _answer_in(value: dict[str, Any]) -> Move | str | None:
    fields = {key.strip().lower(): part for key, part in value.items()}
    for key in _ANSWER_KEYS:
        if isinstance(fields.get(key), dict):
            return _answer_in(fields[key])
        if isinstance(fields.get(key), str) and "card" not in fields:
            return fields[key]
    if not fields.keys() & {"card", "target", "type"}:
        return None
    target = next((fields[key] for key in _TARGET_KEYS if key in fields), None)
    if isinstance(target, str) and (
        seat := re.fullmatch(rf"{_SEAT}? ?(\d)", target.strip().lower())
    ):
        target = int(seat[1])
    return {"target": target, "card": fields.get("card")}


@functools.lru_cache(maxsize=64)
def _spellings(deck: Deck) -> dict[tuple[str, ...], int | None]:
    """Each name of a card, as tokens. The start of a name gives None."""
    names = {tuple(_TOKEN.findall(name)): card for name, card in deck.spellings.items()}
    # A suit's sign may come first. A word may not: "not Dip, Mrs Bun" names no Mrs Dip.
    names = {name[::-1]: card for name, card in names.items() if name[-1] in "♥♦♣♠"} | names
    return {name[:end]: None for name in names for end in range(1, len(name))} | names


def _symbols(text: str, view: View) -> str:
    text = unicodedata.normalize("NFKC", text)[-MOST_READ:]  # One character may unfold into 18.
    text = _FIELD_BREAK.sub(" ", _LIST_ITEM.sub("item ", text))
    if not view.rules.spec.names_target:
        text = _NO_ACE.sub("some", text)
    tokens = _TOKEN.findall(fold(text.replace(".", f" {_DOT} ").replace("\n", f" {_BREAK} ")))
    spellings, words, start = _spellings(view.rules.deck), list[str](), 0
    while start < len(tokens):
        card, end = _card_at(tokens, start, spellings)
        word = _symbol(tokens[start], words[-1] if words else "") if card is None else f"C{card}"
        words += word.split()
        start = end
    return " ".join(words)


def _card_at(
    tokens: list[str], start: int, spellings: dict[tuple[str, ...], int | None]
) -> tuple[int | None, int]:
    """The longest name of a card that starts at a token, and where the next word starts."""
    name, card, end = tuple[str, ...](), None, start + 1
    for index in range(start, len(tokens)):
        if tokens[index] == _DOT and name and not name[0].isdigit():  # As in "Mrs. Bun".
            continue
        if (name := (*name, tokens[index])) not in spellings:
            break
        if spellings[name] is not None:
            card, end = spellings[name], index + 1
    return card, end


def _symbol(token: str, before: str) -> str:
    if token in f"{_DOT}{_BREAK}!?;":
        return "" if before == "is" else "."  # A label goes with the line below it.
    if token == ":" and before in _LABELS:
        return "is"
    if token.startswith(_JSON):
        return f"J{token[1:]}"
    if token in _NUMBERS and re.fullmatch(_SEAT, before):
        return f"N{_NUMBERS.index(token)}"
    if number := re.fullmatch(rf"({_SEAT}|p)?(\d{{1,3}})", token):
        return f"seat N{number[2]}" if number[1] else f"N{number[2]}"
    return token if token[0].isalnum() else "or" * (token == "/")


def _final_answer(words: str, seat: int) -> tuple[str, str]:
    """The last clause that commits to a move, or else the last to name a card.

    It comes as the words that lead up to the move, and those of the move.
    """
    answer, settled = ("", ""), False
    for clause in _CLAUSE_END.split(_REJECTED.sub("", words)):
        clause = clause.strip()
        if re.match(rf"{_SEAT} N(?!{seat} )\d+ (?:plays|asks|draws|holds)", clause):
            continue  # It tells of another seat's move.
        settled = settled and not _SECOND_THOUGHT.match(clause)
        commits = [*_COMMITS.finditer(clause)]
        commit = next((one for one in commits if one["final"]), commits[0] if commits else None)
        lead, rest = (clause[: commit.start()], clause[commit.end() :]) if commit else ("", clause)
        named = next((n for n in re.finditer(_NAMED, rest) if re.search("[CJ]", n[0])), None)
        firm = False
        if commit and named:
            rest, after = rest[: named.end()], rest[named.end() :]
            firm = bool(commit["final"]) or not (_HEDGE.search(lead) or _LATER.match(after))
        elif commit and not _HEDGE.search(
            lead
        ):  # A misspelt answer must not revive an earlier one.
            firm = bool((commit["final"] and rest) or _MISNAMED.match(rest))
        if (firm or (named and not settled)) and not _DENIAL.search(rest):
            answer, settled = (lead, rest), firm
    return answer


def _move_in(lead: str, words: str, objects: list[Move], view: View) -> Move:
    rules, spec = view.rules, view.rules.spec
    seats = _seats_in(words, view) or _seats_in(lead, view) or [None]
    moves = [objects[int(index)] for index in re.findall(r"J(\d+)", words)] or [
        {"target": seat, "card": rules.deck.cards[int(card)]}
        for card in re.findall(r"C(\d+)", words)
        for seat in seats
    ]
    if any(move != moves[0] for move in moves):
        raise IllegalMove("the reply names more than one move, and it is unclear which is final")
    if not moves or moves[0]["card"] is None:
        raise IllegalMove("the reply does not end in a move that names a card of this deck")
    move = {"type": spec.move_type, **moves[0]}
    if spec.names_target and move["target"] is None:
        targets = {rules.move_of(legal, view.seat)["target"] for legal in view.mask.nonzero()[0]}
        if len(targets) > 1:
            raise IllegalMove("the reply does not say which seat to ask")
        move["target"] = targets.pop()
    return move


def _seats_in(words: str, view: View) -> list[int | None]:
    """The mover's own seat counts only if no other is named: "as seat 0, I ask seat 2"."""
    if not view.rules.spec.names_target:
        return []
    before = rf"(?:^|\b(?:{_SEAT}(?: number| is)?|ask|from|or|and|C\d+))"
    seats = {int(seat) for seat in re.findall(rf"{before} ?N(\d+)", words)}
    return [*(seats - {view.seat} or seats)]
