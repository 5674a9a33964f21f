"""The ids by which Gymnasium and PettingZoo know the games."""

import gymnasium
import pettingzoo

from parlour.envs.catalog import SPECS


def register_ids() -> None:
    """Give an id to each game in the catalog that has none yet."""
    factory = "parlour.policies.gym_envs"  # It turns opponents' names into bots, which envs cannot.
    for game, spec in SPECS.items():
        if (name := spec.env_id) in gymnasium.registry:
            continue
        gymnasium.register(
            name,
            f"{factory}:make_env",
            vector_entry_point=f"{factory}:make_vector_env",
            kwargs={"game": game},
        )
        pettingzoo.register("aec", name, "parlour.envs:make", kwargs={"game": game})
        pettingzoo.register("parallel", name, "parlour.envs:make_parallel", kwargs={"game": game})
