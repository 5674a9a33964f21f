"""The compiled loop plays as the graphs would, wherever a bot is sent."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from parlour import envs
from parlour.policies.loading import load_for
from parlour.policies.seating import Lineup

GAMES = ["happy_families", "sept_familles", "sevens"]


def table_of(game):
    rules = envs.Rules.of(game)
    bots = [load_for(name, rules, 1) for name in ("grandmaster", "expert", "medium")]
    return [*bots, load_for("champion", rules, 2, temperature=0.5)]


def played(bots, keep_events=False, games=12):
    """What every seat is paid, and then sees. Python plays a batch that keeps events."""
    batch = envs.Batch(
        bots[0].rules, games, 0, "events", reward="score", redeal=False, keep_events=keep_events
    )
    batch.reset()
    rewards = Lineup(batch, bots, np.arange(4) % len(bots)).play()
    return np.hstack([rewards, batch.last.observation]).tolist()


@pytest.mark.parametrize("game", GAMES)
def test_the_loop_makes_the_moves_that_the_graphs_make(game):
    by_graph = table_of(game)
    for bot in by_graph[:1] + by_graph[2:]:
        assert bot.compiled is not None
        bot.network = None
    assert played(table_of(game)) == played(table_of(game), True) == played(by_graph)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_worker_process_plays_the_same(start):
    bots = table_of("sevens")
    wanted = played(pickle.loads(pickle.dumps(bots)))
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.apply_async(played, [bots]).get(timeout=600) == wanted


def test_threads_may_share_a_network():
    bots = [load_for("grandmaster", envs.Rules.of("happy_families"))]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: played(bots, games=40), range(8)))
    assert results == 8 * [played(bots, games=40)]


def test_a_batch_that_has_forgotten_events_is_refused():
    rules = envs.Rules.of("happy_families")
    batch = envs.Batch(rules, 4, 0, None, 8, redeal=False)
    batch.reset()
    with pytest.raises(envs.ParlourError, match="keeps fewer events"):
        Lineup(batch, [load_for("grandmaster", rules)], 0).play()
