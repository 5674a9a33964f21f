"""Sharing a batch's work among threads.

Waking a sleeping thread takes about as long as a whole step, so a helper stays in compiled code,
watching a board, for a moment after each job. The caller does any part that no helper has taken.
"""

from typing import Any

from . import stepping as kernels
from .intrinsics import peek, swap_if
from .jit import jit, kernel
from .records import Array

SAMPLE, CHECK, STEP = range(3)  # Jobs.
IDLE, POSTED, TAKEN = range(3)  # States of a part.
STATE, JOB, RESULT = range(3)  # Columns of the board, which has a row for each part.
BOARD_WIDTH = 16  # So that no two parts share a cache line.
PATIENCE = 1_000_000  # Looks at the board before a helper leaves: a few tenths of a millisecond.


@jit
def _do_part(board: Array, part: int, work: Any) -> None:
    games, logs, streams, every_row, actions, deck, size, forfeit, settings, outputs = work
    start, stop = len(games) * part // len(board), len(games) * (part + 1) // len(board)
    rows, moves, choices = every_row[start:stop], actions[start:stop], outputs[-1]
    if board[part, JOB] == SAMPLE:
        kernels.random_actions(choices[start:stop], deck, streams[start:stop], moves)
    elif board[part, JOB] == CHECK:
        board[part, RESULT] = kernels.first_refused(choices, rows, moves, deck, size, forfeit)
    else:
        kernels.step(games, logs, rows, moves, forfeit, settings, outputs)


@jit
def _take(board: Array, part: int, work: Any) -> bool:
    taken = peek(board[part]) == POSTED and swap_if(board[part], POSTED, TAKEN)
    if taken:
        _do_part(board, part, work)
        swap_if(board[part], TAKEN, IDLE)
    return taken


@jit
def _share_out(board: Array, job: int, work: Any) -> None:
    for part in range(len(board)):
        board[part, JOB] = job
        swap_if(board[part], IDLE, POSTED)
    for part in range(len(board)):
        _take(board, part, work)
    for part in range(len(board)):
        while peek(board[part]) != IDLE:
            pass


@kernel
def attend(board: Array, part: int, job: int, work: Any) -> bool:
    """Part 0 is the caller, who runs `job` over the batch; the others are helpers.

    Returns False, with nothing changed, if a STEP has an action that must be refused.
    """
    if part:
        waited = 0
        while waited < PATIENCE:
            waited = 0 if peek(board[part]) == POSTED and _take(board, part, work) else waited + 1
        return True
    if job == STEP:
        _share_out(board, CHECK, work)
        for checked in range(len(board)):
            if board[checked, RESULT] >= 0:
                return False
    _share_out(board, job, work)
    return True
