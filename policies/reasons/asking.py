"""Why ask that seat for that card."""

from collections.abc import Sequence

from parlour.envs import View
from parlour.envs.engine.log import HIT, MISS
from parlour.envs.positions.view import view_log, view_record
from parlour.envs.spec import Move


def why(view: View, move: Move, names: Sequence[str]) -> str:
    rules, target, name = view.rules, move["target"], move["card"]
    card, who = rules.deck.card(name), names[target]
    family = rules.deck.family_set(card // len(rules.deck.roles))
    asked = _last_asked(view, target, family)
    if not view.exact:  # A bluff or a gap can make any deduction false.
        return "This is a guess" + (f", though the log has {who} asking for {asked}" * bool(asked))
    record = view_record(view)[0]
    public, hand = record["public"], int(record["hands"][view.seat])
    holds, shown = int(public["holds"][target]), int(public["shown"][target]) & family & ~hand
    if holds >> card & 1:
        return f"{who} was seen to get {name}, and still holds it"
    rivals = [seat for seat in range(rules.players) if seat != view.seat and public["sizes"][seat]]
    lacking = [seat for seat in rivals if (public["lacks"][seat] | public["located"]) >> card & 1]
    if target in lacking:
        return f"This is a guess, and it will miss: {who} does not hold {name}"
    if shown == 1 << card:
        return f"{who} asked for {asked}, and by elimination it holds {name}"
    if len(rivals) - len(lacking) == 1 and not public["pile"]:
        return f"Nobody else can have {name}, so {who} holds it"
    if shown >> card & 1:
        return f"{who} asked for {asked}, so it holds one of that family"
    if holds & family:
        return f"{who} holds {rules.deck.names(holds & family)[0]}, but {name} is a guess"
    if lacking:
        return f"{names[lacking[0]]} does not hold {name}, but asking {who} is a guess"
    return "This is a guess"


def _last_asked(view: View, seat: int, cards: int) -> str | None:
    for kind, actor, _, card in reversed(view_log(view).tolist()):
        if actor == seat and kind in (HIT, MISS) and cards >> card & 1:
            return view.rules.deck.cards[card]
    return None
