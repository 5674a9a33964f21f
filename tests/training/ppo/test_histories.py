import numpy as np
import pytest
import torch

from parlour import envs
from parlour.training.ppo.histories import corrupt


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(event in rest for event in part)


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_share_of_histories_is_cut_gapped_or_false_and_all_stay_well_formed(game):
    batch = envs.batch(game, 600, 3, seed=0, encoding="events", history_length=64)
    step, part = batch.reset(), batch.layout.table["events"]
    opening = step.observation.copy()
    corrupt(torch.from_numpy(opening), batch.layout, 1, torch.Generator().manual_seed(0))
    for _ in range(40):
        step = batch.step(batch.random_actions())
    seen = step.observation.copy()
    corrupt(torch.from_numpy(seen), batch.layout, 0.5, torch.Generator().manual_seed(0))
    before, after = (rows[:, part].reshape(600, 64, 4) for rows in (step.observation, seen))
    kinds = []
    for true, told in zip(before, after, strict=True):
        count = int((told[:, 0] > 0).sum())
        assert not told[count:].any()
        true, told = true[true[:, 0] > 0].tolist(), told[:count].tolist()
        cut, gapped = told == true[:count], is_subsequence(told, true)
        kinds.append("whole" if told == true else "cut" if cut else "gaps" if gapped else "lies")
    assert 300 < kinds.count("whole") < 400
    assert min(map(kinds.count, ("cut", "gaps", "lies"))) > 50
    assert (after.max((0, 1)) <= before.max((0, 1))).all()
    seen[:, part] = step.observation[:, part]
    np.testing.assert_array_equal(seen, step.observation)
