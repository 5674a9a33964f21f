"""The ids by which Gymnasium and PettingZoo know the games."""

import gymnasium
import pettingzoo

from parlour.envs.spec import GameSpec


def register_ids(spec: GameSpec) -> None:
    factory = "parlour.policies.gym_envs"  # Bots play in those envs, so they lie above this package.
    name, game = spec.env_id, {"game": spec.name}
    gymnasium.register(
        name, f"{factory}:make_env", vector_entry_point=f"{factory}:make_vector_env", kwargs=game
    )
    pettingzoo.register("aec", name, "parlour.envs:make", kwargs=game)
    pettingzoo.register("parallel", name, "parlour.envs:make_parallel", kwargs=game)
