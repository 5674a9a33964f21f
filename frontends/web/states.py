"""A hosted game as the JSON that the page draws. static/types.d.ts defines the types."""

import dataclasses
from typing import Any

from parlour.envs import Rules
from parlour.frontends.games import narrator_of
from parlour.frontends.games.narrator import has_pile
from parlour.frontends.games.results import listed
from parlour.frontends.hosted_game import HostedGame

from .choices import OPPONENTS


def about(rules: Rules) -> dict[str, Any]:
    """All that stays the same throughout a game."""
    deck, hands = rules.deck, rules.option("hands") or 1
    return {
        "game": rules.game,
        "title": rules.spec.title,
        "rule_set": rules.spec.rule_set,
        "how_to_play": narrator_of(rules).how_to_play(rules),
        "house_rules": narrator_of(rules).house_rules(rules),
        "families": deck.families,
        "roles": deck.roles,
        "hands": hands if hands > 1 else None,
        "cards": [
            {
                "name": name,
                "spoken": deck.spoken(name),
                "caption": deck.caption(name),
                "family": family,
                "role": role,
            }
            for name, (family, role) in zip(deck.cards, map(deck.split, deck.cards), strict=True)
        ],
    }


def summary(hosted: HostedGame) -> dict[str, Any]:
    """What identifies a game in the front page's list."""
    rules, seats = hosted.rules, _scene(hosted, hosted.viewer)["seats"]
    levels = listed(list(dict.fromkeys(seat["level"] for seat in seats if seat["level"])))
    details = [
        f"{'Watching' if hosted.viewer is None else 'Against'} {levels}",
        f"{rules.players} players",
        *hosted.narrator.house_rules(rules),
        f"move {hosted.turn + 1}",
    ]
    return {"title": rules.spec.title, "details": details, "over": hosted.game.over}


def state(hosted: HostedGame, seen: int) -> dict[str, Any]:
    """The game as the viewer sees it. The first `seen` events are left out."""
    game, narrator = hosted.game, hosted.narrator
    return _scene(hosted, hosted.viewer) | {
        "moves": game.legal_moves() if hosted.persons_turn else [],
        "turn": hosted.turn,
        "seen": len(narrator.events),
        "events": [_event(hosted, index) for index in range(seen, len(narrator.events))],
        "result": _result(hosted),
    }


def open_state(hosted: HostedGame) -> dict[str, Any]:
    """The game with every hand visible, and the last move's events. For finished games only."""
    events = hosted.narrator.events
    latest = [index for index, event in enumerate(events) if event["turn"] == hosted.turn]
    return _scene(hosted, None) | {
        "events": [_event(hosted, index) for index in latest],
        "result": _result(hosted),
    }


def _result(hosted: HostedGame) -> dict[str, Any] | None:
    return dataclasses.asdict(hosted.narrator.result()) if hosted.game.over else None


def _scene(hosted: HostedGame, viewer: int | None) -> dict[str, Any]:
    scene = hosted.game.scene(viewer)
    policies = [getattr(policy, "name", policy) for policy in hosted.policies]
    seats = [
        {
            "name": name,
            "policy": policy,
            "level": OPPONENTS.get(policy, policy),
            "partner": seat > 0 and seat % hosted.rules.sides == hosted.viewer,
            "note": hosted.narrator.note(seat),
        }
        | dataclasses.asdict(scene.places[seat])
        for seat, (name, policy) in enumerate(zip(hosted.names, policies, strict=True))
    ]
    return {
        "viewer": viewer,
        "seats": seats,
        "summary": hosted.narrator.summary(),
        "mover": scene.mover,
        "pile": scene.pile if has_pile(hosted.rules) else None,
        "rows": scene.rows,
        "hand_number": scene.hand_number,
        "winners": scene.winners,
    }


def _event(hosted: HostedGame, index: int) -> dict[str, Any]:
    event = hosted.narrator.events[index] | {"talk": hosted.narrator.talk(index)}
    if result := hosted.narrator.hand_results.get(index):
        event["result"] = dataclasses.asdict(result)
        event["hand_number"] = list(hosted.narrator.hand_results).index(index) + 1
    return event
