"""The ids by which Gymnasium and PettingZoo know the games."""

import warnings

import gymnasium
import pettingzoo

from parlour.envs.spec import GameSpec


def register_ids(spec: GameSpec) -> None:
    envs = "parlour.policies.gym_envs"  # Bots play in those envs, so they lie above this package.
    name, game = spec.env_id, {"game": spec.name}
    single = f"{envs}:make_env"
    gymnasium.register(name, single, vector_entry_point=f"{envs}:make_vector_env", kwargs=game)
    gymnasium.register(
        name.replace("-v0", "-v1"),
        single,
        vector_entry_point=f"{envs}:make_vector_env_v1",
        kwargs=game | {"flat": True, "canonical": True, "reward": "score"},
    )
    # Gymnasium would call the older id out of date, but the two differ only in their defaults.
    warnings.filterwarnings("ignore", f".*{name} is out of date", DeprecationWarning)
    pettingzoo.register("aec", name, "parlour.envs:make", kwargs=game)
    pettingzoo.register("parallel", name, "parlour.envs:make_parallel", kwargs=game)
