import numpy as np
import onnxruntime
import pytest

from parlour import envs, policies
from parlour.policies.graph_tuning import tuned


@pytest.mark.parametrize(("game", "players"), [("happy_families", 7), ("sept_familles", 3)])
def test_a_tuned_champion_gives_the_bits_that_its_file_does(game, players):
    bot, batch = policies.load("champion", game, players), envs.batch(game, 200, players, seed=0)
    batch.reset()
    for _ in range(60):
        seen = batch.step(batch.random_actions()).observation
    assert tuned(bot.file.data) != bot.file.data
    logits = onnxruntime.InferenceSession(bot.file.data).run(["logits"], {"observation": seen})[0]
    assert np.array_equal(bot.run("logits", seen), logits)
