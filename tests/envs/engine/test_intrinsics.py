"""The machine operations against plain Python: this processor's code, and that of the plainest."""

import itertools
import os
import subprocess
import sys

import numpy as np

from parlour.envs.engine.intrinsics import bits, members, nth_lowest
from parlour.envs.engine.jit import kernel
from parlour.envs.spec.sorting import WIDE, permute


@kernel
def shuffled_and_listed(row, start, length, order, listed):
    permute(row, start, length, order)
    found = bits(row, start, length)
    for index, place in enumerate(members(found)):
        listed[0, index], listed[1, index] = place, nth_lowest(found, index)


def test_a_span_of_any_length_is_shuffled_and_read_and_its_neighbours_left_alone():
    random = np.random.default_rng(0)
    for dtype, values in itertools.product((np.float32, np.int8), (2, 3)):
        for length in range(1, WIDE):
            row = random.integers(values, size=length + 5).astype(dtype)
            order = np.zeros(WIDE, np.int32)
            order[:length], listed = random.permutation(length), np.full((2, WIDE), -1)
            span = row[3 + order[:length]]
            wanted = [*row[:3], *span, *row[-2:]]
            shuffled_and_listed(row, 3, length, order, listed)
            assert row.tolist() == wanted
            assert listed[listed >= 0].tolist() == 2 * np.flatnonzero(span).tolist()


def test_the_same_holds_on_a_processor_with_no_extensions():
    plainest = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, __file__], env=plainest, check=True)


if __name__ == "__main__":
    test_a_span_of_any_length_is_shuffled_and_read_and_its_neighbours_left_alone()
