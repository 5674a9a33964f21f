"""The resources that a recipe needs, and how many threads and parallel runs suit this machine."""

import contextlib
import math
from collections.abc import Collection
from pathlib import Path

import psutil
import torch

from parlour.core.errors import ParlourError
from parlour.core.workers import worker_count
from parlour.envs.spec.catalog import INSTALLED

from .networks.base import Network
from .ppo.ppo import LOOKAHEAD
from .ppo.tensor_ppo import collector_reason
from .recipe import COUNTING, READ_EVENTS, SELF, Recipe

GIGABYTE = 1e9
_BUFFER_GROWTH = 1.5  # The rollout buffer is copied each time that it grows.
_ACTIVATIONS = 4  # About how many tensors the backward pass keeps for each unit of a network.
_PROCESS_MEMORY = 0.7 * GIGABYTE  # What a worker process uses apart from its rollouts.
_SHORT_SECONDS = 10  # Starting a worker takes seconds, so shorter runs are faster without one.
# The number of useful threads is estimated as (network weights x games) / this value.
_WORK_PER_THREAD = 2**27
# The folder of a cgroup hierarchy and the file with its memory limit, in versions 2 and 1.
_CGROUPS = ("/sys/fs/cgroup", "memory.max"), ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")


def check_resources(recipe: Recipe) -> None:
    if recipe.needs_gpu and not torch.cuda.is_available():
        raise ParlourError("device cuda: this build of torch sees no CUDA device")
    if (needed := memory_needed(recipe)) > (free := free_memory()):
        raise ParlourError(
            f"this recipe needs about {needed / GIGABYTE:.1f} GB of memory, and "
            f"{free / GIGABYTE:.1f} GB are free: lower games, rollout_steps or width"
        )


def useful_threads(recipe: Recipe, network: Network) -> int:
    """How many threads to use. Because of the GIL, over two help only if matmuls take most time."""
    work = recipe.games * sum(weight.numel() for weight in network.parameters())
    return min(recipe.threads, max(2, min(work // _WORK_PER_THREAD, worker_count(None))))


def runs_at_once(recipes: Collection[Recipe], workers: int | None) -> int:
    """How many of these runs to train in parallel. None leaves the choice to this function."""
    parts, count = [part for recipe in recipes for part in recipe.parts], worker_count(workers)
    if workers is None:
        short = all(_rough_seconds(part) < _SHORT_SECONDS for part in parts)
        if short or any(part.needs_gpu or _uses_own_code(part) for part in parts):
            return 1
        # With a budget in minutes, a run that shared its cores would make fewer steps.
        count //= max(part.threads if part.minutes else 1 for part in parts)
    room = free_memory() // (_PROCESS_MEMORY + max(map(memory_needed, recipes)))
    return max(1, min(count, len(recipes), int(room)))


def _rough_seconds(recipe: Recipe) -> float:
    steps_per_second = 10_000 if recipe.network in READ_EVENTS else 70_000
    return 60 * recipe.minutes if recipe.minutes else (recipe.steps or 0) / steps_per_second


def _uses_own_code(recipe: Recipe) -> bool:
    """Whether it needs user code. A worker may fail to load that, and cannot share its state."""
    imported = any(":" in str(name) for name in (recipe.network, *recipe.policies_met()))
    return imported or recipe.has_objects or recipe.game not in INSTALLED


def memory_needed(recipe: Recipe) -> float:
    """An estimate, in bytes, for one rollout and one minibatch of the largest stage."""
    layout, ppo = recipe.layout(), recipe.algo == "ppo"
    players, cards = layout.players, len(layout.rules.deck.cards)
    # `share` is the share of steps that are the learner's decisions. Only those are stored.
    own = recipe.opponents.get(SELF, 0) / sum(recipe.opponents.values())
    share = own + (1 - own) * (recipe.alone / players + (1 - recipe.alone) / 2) if ppo else 1
    if not collector_reason(recipe):  # A TensorBatch stores every step, on its own device.
        share = recipe.device == "cpu"
    row = 4 * layout.width + layout.rules.actions + players * cards
    rollout = _BUFFER_GROWTH * row * (recipe.rollout_steps + LOOKAHEAD * ppo)
    units = {COUNTING: cards, "transformer": 3 * layout.history_length}.get(recipe.network, 1)
    minibatch = 4 * _ACTIVATIONS * units * recipe.width * (recipe.device == "cpu")
    needed = recipe.games * share * (rollout + minibatch)
    return max([needed, *map(memory_needed, recipe.stages.values())])


def free_memory() -> float:
    """The bytes that this process can still use, given the machine, its container and `ulimit`."""
    process = psutil.Process()
    free, used = [psutil.virtual_memory().available], process.memory_info()
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free.append(limit - taken)
        free.append(cgroup_limit(Path("/proc/self/cgroup")) - used.rss)
    return max(0, min(free))


def cgroup_limit(membership: Path) -> float:
    """The lowest memory limit on the cgroups that the file lists, and on their parents."""
    limit, lines = math.inf, membership.read_text().splitlines() if membership.exists() else []
    groups = [Path(line.split(":", 2)[2].lstrip("/")) for line in lines]
    for folder in {folder for group in groups for folder in (group, *group.parents)}:
        for root, name in _CGROUPS:
            with contextlib.suppress(OSError, ValueError):  # No such file, or no limit: "max".
                limit = min(limit, int(Path(root, folder, name).read_text()))
    return limit
