"""MaskablePPO in one seat of Happy Families, against three card counters."""

import sys

from sb3_contrib import MaskablePPO

from parlour import evaluation, training

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
env = training.ParlourVecEnv("happy_families", 256, opponents="expert", reward="score", flat=True)
model = MaskablePPO(
    training.SharedPolicy,
    env,
    learning_rate=2e-3,
    n_steps=32,
    batch_size=512,
    n_epochs=1,
    gamma=1,
    gae_lambda=0.8,
    seed=0,
)
model.learn(steps)

policy = training.save_policy(model, "maskable.onnx")
print(evaluation.evaluate("happy_families", policy, against="expert", deals=500))
