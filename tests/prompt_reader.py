"""A stand-in for a language model, which counts cards from the prompt alone, at the usual tables.

python tests/prompt_reader.py [DEALS]
"""

import json
import re
import sys

import numpy as np


def listed(after, text):
    return re.search(rf"{after}: (.*)", text)[1].split(", ")


def reply(messages):
    text = messages[0]["content"]
    move = best_play(text) if "You may play" in text else best_ask(text)
    return f"Let me count.\n```json\n{json.dumps(move)}\n```"


def best_play(text):
    """Open the way to far cards of one's own, and to few of the others'."""
    ranks = re.search(r"in this order: (.*?)\.", text)[1].split()
    hand, seven = listed("Your hand", text), ranks.index("7")

    def worth(card):
        rank, total = ranks.index(card[:-1]), 0
        for way in [ranks[rank + 1 :]] * (rank >= seven) + [ranks[:rank][::-1]] * (rank <= seven):
            own = [step for step, name in enumerate(way, 1) if name + card[-1] in hand]
            far = max(own, default=0)
            total += 2 * (far - len(own)) - (len(way) - far)
        return total

    return {"card": max(listed("You may play one of", text), key=worth)}


def best_ask(text):
    """The likeliest hit, and among equals the longest family."""
    families = listed("The family is one of", text)
    roles = re.split(", | and ", re.search(r"each has \d cards: (.*)\.", text)[1])
    cards = [f"{role} {family}" for family in families for role in roles]
    family_of = np.arange(len(cards)) // len(roles)
    chances, hand = chances_in(text, cards, families), np.isin(cards, listed("Your hand", text))
    seats = re.findall(r"\d", re.search(r"You may ask (.*) for one of", text)[1])
    asks = [(int(s), cards.index(card)) for s in seats for card in listed("for one of", text)]
    seat, card = max(
        asks, key=lambda ask: (round(chances[ask], 4), hand[family_of == family_of[ask[1]]].sum())
    )
    return {"target": seat, "card": cards[card]}


def chances_in(text, cards, families):
    """That each seat holds each card. The last row is the pile's."""
    family_of = np.arange(len(cards)) // (len(cards) // len(families))
    sizes = [int(size) for size in re.findall(r"^Seat \d holds (\d+)", text, re.MULTILINE)]
    sizes.append(int((re.search(r", pile (\d+)", text) or [0, 0])[1]))
    holder, weights, shown = np.full(len(cards), -1), np.ones((len(sizes), len(cards))), set()
    for seat, event in re.findall(r"^Seat (\d) ((?:asks|draws|lays) .*)\.$", text, re.MULTILINE):
        seat = int(seat)
        if ask := re.fullmatch(r"asks seat (\d) for (.*): (given|no)", event):
            target, card = int(ask[1]), cards.index(ask[2])
            if seat not in holder[family_of == family_of[card]]:
                shown.add((seat, family_of[card]))
            weights[[seat, target], card] = 0
            if ask[3] == "given":
                if holder[card] < 0:
                    shown.discard((target, family_of[card]))
                holder[card] = seat
        elif laid := re.fullmatch(r"lays down the (.*) family", event):
            holder[family_of == families.index(laid[1])] = len(sizes)
        else:  # It may have drawn a card that it lacked.
            weights[seat] += 0.15
    me = int(re.search(r"You are seat (\d)", text)[1])
    holder[np.isin(cards, listed("Your hand", text))] = me
    known = holder == np.arange(len(sizes))[:, None]
    room, chances = sizes - known.sum(1), weights * (holder < 0)
    for _ in range(8):
        chances *= (room / chances.sum(1).clip(1e-9))[:, None]
        for seat, family in shown:
            theirs = family_of == family
            chances[seat, theirs] /= min(max(chances[seat, theirs].sum(), 1e-9), 1)
        chances /= chances.sum(0).clip(1e-9)
    return chances + known


if __name__ == "__main__":
    from parlour import envs, evaluation, frontends

    deals = int(sys.argv[1]) if len(sys.argv) > 1 else 250
    for game in envs.GAMES:
        print(game, evaluation.evaluate(game, frontends.TextBot(reply, workers=1), deals=deals))
