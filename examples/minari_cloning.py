"""Record a bot's play as a Minari data set, load it again, and clone the bot with a plain network.

python minari_cloning.py [GAME] [POLICY] [GAMES] [DATASET_ID]
"""

import sys

import gymnasium
import minari
import numpy as np
import torch
from minari.data_collector import EpisodeBuffer

from parlour import envs, evaluation, policies, training

game = sys.argv[1] if len(sys.argv) > 1 else "happy_families"
policy = sys.argv[2] if len(sys.argv) > 2 else "grandmaster"
games = int(sys.argv[3]) if len(sys.argv) > 3 else 2000
dataset_id = sys.argv[4] if len(sys.argv) > 4 else f"parlour/{game}/play-v0"


def record(env: gymnasium.Env) -> list[EpisodeBuffer]:
    """The env's episodes, with the policy in the learner's seat, played together in a batch."""
    layout, rows = env.get_wrapper_attr("layout"), np.arange(games)
    bot, opponent = policies.load(policy, game, seed=0), policies.load("expert", game, seed=1)
    batch = envs.batch(game, games, seed=0, reward="score", redeal=False, keep_events=True)
    step, seats = batch.reset(), rows % 4
    seen: list[list] = [[] for _ in rows]
    actions: list[list[int]] = [[] for _ in rows]
    rewards = [[0.0] for _ in rows]  # Entry 0 sums the rewards before the bot's first move.
    while not step.done.all():
        if len(turn := rows[~step.done & (step.seat != seats)]):
            moves = opponent.choose(batch, turn)[0]
        else:
            moves = bot.choose(batch, turn := rows[~step.done])[0]
            shown = (batch.action_order(turn, layout) == moves[:, None]).argmax(1)
            for row, action, *both in zip(turn, shown, *batch.observe(turn, layout), strict=True):
                seen[row].append(both)
                actions[row].append(action)
                rewards[row].append(0.0)
        step = batch.step(moves, turn)
        for row in turn:
            rewards[row][-1] += float(step.rewards[row, seats[row]])
    episodes = []
    for row, *last in zip(rows, *batch.observe(rows, layout, seats), strict=True):
        if length := len(actions[row]):
            observations, masks = map(np.array, zip(*seen[row], last, strict=True))
            episode = EpisodeBuffer(
                observations={"observation": observations, "action_mask": masks},
                actions=actions[row],
                rewards=[sum(rewards[row][:2]), *rewards[row][2:]],
                terminations=[False] * (length - 1) + [True],
                truncations=[False] * length,
            )
            episodes.append(episode)
    return episodes


def clone(dataset: minari.MinariDataset, epochs: int = 6) -> torch.nn.Module:
    parts = [
        (
            episode.observations["observation"][:-1],
            episode.observations["action_mask"][:-1],
            episode.actions,
        )
        for episode in dataset.iterate_episodes()
    ]
    seen, masks, actions = (
        torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True)
    )
    choices = (masks.sum(1) > 1).nonzero()[:, 0]  # A forced move teaches nothing.
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Linear(seen.shape[1], 128),
        torch.nn.ReLU(),
        torch.nn.Linear(128, 128),
        torch.nn.ReLU(),
        torch.nn.Linear(128, masks.shape[1]),
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=2e-3)
    for _ in range(epochs):
        for rows in choices[torch.randperm(len(choices))].split(128):
            logits = network(seen[rows]).masked_fill(masks[rows] == 0, -1e9)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, actions[rows]).backward()
            optimizer.step()
    return network


if dataset_id in minari.list_local_datasets():
    sys.exit(f"{dataset_id} exists: give another id, or run `minari delete {dataset_id}`")
# In the canonical order, a plain network need not learn each family separately.
env = gymnasium.make(envs.Rules.of(game).spec.env_id, canonical=True, reward="score")
about = f"{policy} against three experts at {game}"
minari.create_dataset_from_buffers(
    dataset_id, record(env), env, eval_env=env, algorithm_name=policy, description=about
)

dataset = minari.load_dataset(dataset_id)
print(f"{dataset_id}: {dataset.total_episodes:,} episodes, {dataset.total_steps:,} steps")
recovered = dataset.recover_environment()
file = training.save_policy(clone(dataset), f"{game}_clone.onnx", recovered)
score = evaluation.evaluate(game, file, against="novice")
print(score)
