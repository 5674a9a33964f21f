"""The Gymnasium envs. They are in `policies` because they need bots.

Saved Gymnasium `EnvSpec`s refer to the names below.
"""

import functools

from .single import LearnerEnv as make_env
from .vector import LearnerVectorEnv as make_vector_env

__all__ = ["make_env", "make_vector_env", "make_vector_env_v1"]

make_vector_env_v1 = functools.partial(make_vector_env, autoreset_mode="next_step")
"""Its default autoreset mode is that of Gymnasium's own vector envs."""
