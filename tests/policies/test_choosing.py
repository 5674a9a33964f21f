import numpy as np
import pytest

from parlour import envs
from parlour.policies import choosing


@pytest.mark.parametrize(
    ("scores", "masks"),
    [((2, 600), (2, 600)), ((1, 9), (2, 9)), ((2, 8), (2, 9)), ((2, 0), (2, 0))],
)
def test_scores_that_compiled_code_has_no_room_for_are_refused(scores, masks):
    arrays = np.zeros(scores, np.float32), np.ones(masks, np.int8)
    with pytest.raises(envs.ParlourError, match="a score for each"):
        choosing.best_actions(*arrays)
    with pytest.raises(envs.ParlourError, match="a score for each"):
        choosing.sampled_actions(*arrays, 1.0, choosing.new_stream(0))


def test_the_largest_table_has_room():
    actions = envs.Rules.of("happy_families", 8, families=15).actions
    arrays = 100 * np.arange(actions, dtype=np.float32)[None], np.ones((1, actions), np.int8)
    assert choosing.best_actions(*arrays) == [419]
    assert choosing.sampled_actions(*arrays, 1.0, choosing.new_stream(0))[0] == [419]
