"""The compiled code that all games share. It is private: a game's author imports `envs.kit`.

Terms that this code uses:
- A *record* is one item of a NumPy structured array. `game` is the record of a whole game, and
  `game.public` is the part of it that every seat knows.
- A *rule set* is the compiled code of a game, or of several games that differ only in options.
- An *action block* is a group of actions with one action for each card, so that
  `action = block * cards + card`. If a move names another seat, each such seat has an action block.
  Variables named `block` or `blocks` mean this, except in `seat_block`.
- A *plan* is an array of one `offsets` record, which says where each part of an observation starts.
"""
