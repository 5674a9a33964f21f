"""An OpenEnv environment: the agent reads a prompt and replies in text, against three experts.

python openenv_server.py [GAME] [PORT]
"""

import random
import sys
import uuid
from typing import Any

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

from parlour import envs, frontends, policies

GAME = sys.argv[1] if len(sys.argv) > 1 else "happy_families"
PORT = int(sys.argv[2]) if len(sys.argv) > 2 else 8000
ILLEGAL_PENALTY = 0.1  # Without it, the agent might gain by forfeiting a move on purpose.


class Reply(Action):
    text: str


class Turn(Observation):
    prompt: str
    error: str | None = None
    """Why the last reply was forfeited, if it was."""


class ParlourEnvironment(Environment[Reply, Turn, State]):
    """The reward is the agent's share of the win, at the end, less a penalty for illegal moves."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self) -> None:
        super().__init__()
        self.reset()

    def reset(self, seed: int | None = None, episode_id: str | None = None, **_: Any) -> Turn:
        chance = random.Random(seed)
        self._state = State(episode_id=episode_id or str(uuid.uuid4()))
        self._opponent = policies.load("expert", GAME, seed=chance.getrandbits(32))
        self._seat = chance.randrange(4)
        while True:  # A game may end before the agent's first move, and a reset cannot be terminal.
            self._game = envs.new_game(GAME, seed=chance.getrandbits(63), illegal="forfeit")
            if not (turn := self._play_opponents(None)).done:
                return turn

    def step(self, action: Reply, timeout_s: float | None = None, **_: Any) -> Turn:
        game, error = self._game, None
        if game.over:
            raise envs.IllegalMove("the game is over: call reset")
        view = envs.read_position(game.position(self._seat))
        try:
            game.play(frontends.parse_move(view, action.text))
        except envs.IllegalMove as refusal:
            error = str(refusal)
            game.step(view.mask.argmin())  # Any illegal action forfeits the move.
        self._state.step_count += 1
        return self._play_opponents(error)

    @property
    def state(self) -> State:
        """Clients can read this, so it holds neither the cards nor the seed."""
        return self._state

    def _play_opponents(self, error: str | None) -> Turn:
        game = self._game
        while (seat := game.seat) is not None and seat != self._seat:
            game.play(self._opponent.move(game.position(seat)))
        share = 1 / len(game.winners) if self._seat in game.winners else 0
        reward = share - ILLEGAL_PENALTY * (error is not None)
        prompt = frontends.prompt(game.position(self._seat))
        return Turn(prompt=prompt, error=error, reward=reward, done=game.over)


app = create_fastapi_app(ParlourEnvironment, Reply, Turn, max_concurrent_envs=64)

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=PORT)
