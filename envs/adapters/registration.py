"""The ids by which Gymnasium and PettingZoo know the games."""

import gymnasium
import pettingzoo

from .spaces import ENV_IDS


def register_ids() -> None:
    factory = "parlour.policies.gym_envs"  # It turns opponents' names into bots, which envs cannot.
    for game, name in ENV_IDS.items():
        gymnasium.register(
            name,
            f"{factory}:make_env",
            vector_entry_point=f"{factory}:make_vector_env",
            kwargs={"game": game},
        )
        pettingzoo.register("aec", name, "parlour.envs:make", kwargs={"game": game})
        pettingzoo.register("parallel", name, "parlour.envs:make_parallel", kwargs={"game": game})
