"""`--algo maskable-ppo`: Stable-Baselines3 inside our training loop."""

from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from parlour.envs import Pool
from parlour.training.learner import Learner
from parlour.training.networks.base import Network, replica
from parlour.training.networks.bot import TorchBot
from parlour.training.recipe import PAST, SELF, Recipe

from .env import ParlourVecEnv
from .policy import SharedPolicy

_METRICS = {
    "policy_loss": "policy_gradient_loss",
    "value_loss": "value_loss",
    "clip_fraction": "clip_fraction",
}


class MaskableLearner(Learner):
    def __init__(self, recipe: Recipe, network: Network, seed: int) -> None:
        super().__init__(recipe, network, seed)
        self._past = replica(network)
        selves = {
            SELF: TorchBot(network, temperature=1),
            PAST: TorchBot(self._past, temperature=1),
        }
        weights = {name: weight for name, weight in recipe.opponents.items() if weight}
        env = ParlourVecEnv(
            recipe.game,
            recipe.games,
            opponents=Pool([selves.get(name, name) for name in weights], list(weights.values())),
            flat=True,
            illegal="raise",
            reward=recipe.reward,
            players=recipe.players,
            encoding=recipe.encoding,
            history_length=recipe.history_length if recipe.has_history else None,
            canonical=recipe.canonical,
            **recipe.rules,
        )
        self._model = MaskablePPO(
            SharedPolicy,
            env,
            n_steps=recipe.rollout_steps,
            batch_size=recipe.games,
            n_epochs=1,
            gamma=1,
            gae_lambda=recipe.gae_lambda,
            clip_range=recipe.clip,
            seed=int(self.random.integers(2**31)),
            device=recipe.device,
            policy_kwargs={"features_extractor_kwargs": {"network": network}},
        )
        self._model.set_logger(Logger(None, []))
        self.optimizer = self._model.policy.optimizer

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        model, steps = self._model, self.recipe.games * self.recipe.rollout_steps
        self._past.load_state_dict(self.past_weights(), assign=True)
        model.lr_schedule = lambda _: self.recipe.learning_rate_at(progress)
        model.ent_coef = self.recipe.entropy_weight(progress)
        model.learn(steps, reset_num_timesteps=False)
        logged = model.logger.name_to_value
        metrics = {ours: float(logged[f"train/{theirs}"]) for ours, theirs in _METRICS.items()}
        return steps, metrics | {"entropy": -float(logged["train/entropy_loss"])}
