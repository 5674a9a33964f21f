"""A game between a person and bots, or only bots, for the web table and the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from parlour.envs import Game, IllegalMove, ParlourError, Rules, View, read_position
from parlour.policies import Bot
from parlour.policies.loading import load_for
from parlour.policies.reasons import percentages
from parlour.policies.user_bots import blaming

from .advice import hashed_seed
from .games import narrator_of
from .games.results import PERSON

BOT_NAMES = ("Owl", "Fox", "Hare", "Wren", "Stag", "Mole", "Toad", "Lark")
HINT_POLICY = "hint"


def fits(policy: Any, rules: Rules) -> bool:
    try:
        load_for(policy, rules, 0)
    except ParlourError:
        return False
    return True


class HostedGame:
    """`policies` has a policy for each seat. If a person plays, the entry for seat 0 is None.

    The seed and `actions` determine the game, including the bots' later choices. Nothing else
    needs to be stored.
    """

    def __init__(
        self,
        rules: Rules,
        policies: Sequence[Any],
        seed: int | None = None,
        actions: Iterable[int] = (),
    ) -> None:
        self.rules, self.policies = rules, policies
        self.viewer = 0 if policies[0] is None else None
        self.names = [
            PERSON if policy is None else name
            for policy, name in zip(policies, BOT_NAMES, strict=False)
        ]
        self.game = Game(rules, seed)
        self.narrator = narrator_of(rules)(self.game, self.names, self.viewer)
        self.actions: list[int] = []
        self._bots: dict[int, Bot] = {}
        for action in actions:
            self._step(action)

    @property
    def turn(self) -> int:
        return len(self.actions)

    @property
    def persons_turn(self) -> bool:
        return self.viewer is not None and self.game.seat == self.viewer

    def rewound(self, turn: int) -> "HostedGame":
        """A copy of this game, as it was after `turn` moves."""
        return HostedGame(self.rules, self.policies, self.game.seed, self.actions[:turn])

    def check_bots(self) -> None:
        """Raise if a policy cannot play under these rules."""
        for seat, policy in enumerate(self.policies):
            if policy is not None:
                self._bot(seat)

    def play(self, move: Mapping[str, Any]) -> None:
        if not self.persons_turn:
            raise IllegalMove("it is not your turn")
        self._step(self.rules.action_of(move, 0))

    def advance(self) -> None:
        """Let a bot move, if it is a bot's turn."""
        seat = self.game.seat
        if seat is not None and seat != self.viewer:
            bot = self._bot(seat)
            with blaming(bot.name):
                bot.reseed(self._seed_for(seat))
                move = bot.move(self.game.position(seat))
            self._step(self.rules.action_of(move, seat))

    def holders(self) -> dict[str, list[int]]:
        """From the person's view, the percent chance that each seat, then the pile, has a card."""
        return percentages(self._persons_view())

    def hint(self) -> dict[str, Any]:
        """On the person's turn, give the suggested `move`, the move in `words`, and `why`."""
        view = self._persons_view()
        if not self.persons_turn:
            return {"move": None}
        bot = load_for(HINT_POLICY, self.rules, self._seed_for(view.seat))
        advice = bot.advise(view, explain=True, names=self.names)
        move = advice["move"]
        words = f"Try {self.narrator.move_words(move)}."
        return {"move": move, "words": words, "why": advice["why"]}

    def _persons_view(self) -> View:
        if self.viewer is None:
            raise ParlourError("hints are for a player, and you are watching")
        return read_position(self.game.position(self.viewer))

    def _bot(self, seat: int) -> Bot:
        """Each seat has its own bot, so that a user's bot cannot recall another seat's cards."""
        if seat not in self._bots:
            self._bots[seat] = load_for(self.policies[seat], self.rules, self._seed_for(seat))
        return self._bots[seat]

    def _seed_for(self, seat: int) -> int:
        return hashed_seed(self.game.seed, seat, self.turn)

    def _step(self, action: int) -> None:
        self.game.step(action)
        self.actions.append(action)
        self.narrator.follow(self.turn)
