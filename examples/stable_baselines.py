"""MaskablePPO's plain MlpPolicy in one seat, against three `expert` bots.

python stable_baselines.py [STEPS] [GAME] [SEED]
"""

import sys

from sb3_contrib import MaskablePPO

from parlour import evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
game = sys.argv[2] if len(sys.argv) > 2 else "happy_families"
seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0

# The settings of the -v1 ids, with all the games in one batch.
env = training.ParlourVecEnv(game, 256, flat=True, canonical=True, reward="score")
model = MaskablePPO(
    "MlpPolicy",
    env,
    learning_rate=lambda budget_left: 2e-3 * budget_left,
    n_steps=16,
    batch_size=512,
    n_epochs=2,
    gamma=1,
    gae_lambda=0.7,
    seed=seed,
)
model.learn(steps)

policy = training.save_policy(model, "maskable.onnx")
print(evaluation.evaluate(game, policy, against="expert", deals=2500))
