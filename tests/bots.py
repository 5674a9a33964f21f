"""Bots as users write them, for `bots:Name`."""

from parlour import envs
from parlour.envs.notation import move_of


class Lowest:
    def move(self, position):
        view = envs.read_position(position)
        return move_of(view.rules, view.seat, view.mask.argmax())


class LowestInBatches:
    encoding = "history"

    def act(self, observations, masks):
        return masks.argmax(1)


class Cheat(LowestInBatches):
    name = "=cmd<script>\x1b[2J[bold]$x^$"

    def act(self, observations, masks):
        return masks.argmin(1)


class Crash:
    def move(self, position):
        raise KeyError("oops")
