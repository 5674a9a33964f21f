"""OpenSpiel's ISMCTS against two `novice` bots, in small-deck Sevens. Argument: games to play."""

import sys

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

from parlour import envs, policies

games = int(sys.argv[1]) if len(sys.argv) > 1 else 30
random = np.random.RandomState(0)
game = envs.make_openspiel("sevens", players=3, suits=3, ranks=["4", "5", "6", "7", "8", "9", "10"])
novice = policies.load("novice", "sevens", players=3, seed=0)
rollouts = mcts.RandomRolloutEvaluator(random_state=random)
searcher = ismcts.ISMCTSBot(game, rollouts, uct_c=0.7, max_simulations=100, random_state=random)

wins = 0.0
for number in range(games):
    state, own_seat = game.new_initial_state(), number % 3
    while not state.is_terminal():
        seat = state.current_player()
        if state.is_chance_node():
            cards, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(random.choice(cards, p=chances))
        elif seat == own_seat:
            state.apply_action(searcher.step(state))
        else:
            state.apply_action(game.rules.action_of(novice.move(state.position(seat)), seat))
    wins += state.returns()[own_seat] + 1 / 3  # A return is the share of the win - 1 / players.
print(f"ISMCTS won {wins:.1f} of {games} games; par is {games / 3:.1f}")
