"""Digests of what bb8ccf5 added: the canonical order, the -v1 ids, the levels and new weights."""

import gymnasium
import numpy as np
from results import IDS

from parlour import envs, evaluation, policies, training

TABLES = [
    *((game, 4, {}) for game in IDS),
    ("happy_families", 6, {"families": 9, "roles": 5, "teams": True}),
    ("sevens", 3, {"suits": 3, "start": "domino", "scoring": "pips", "hands": 2}),
]


def canonical_batch(name, players, rules):
    for encoding in ("hand", "history", "knowledge", "events"):
        games = envs.batch(name, 16, players, 1, encoding, canonical=True, **rules)
        step = games.reset()
        for _ in range(150):
            yield from (step.observation, step.action_mask, step.rewards, step.done)
            step = games.step(games.random_actions())


def canonical_pettingzoo(name, players, rules):
    env = envs.make(name, players, canonical=True, reward="score", **rules)
    env.reset(seed=2)
    for agent in env.agent_iter(150):
        seen, reward, done, _, _ = env.last()
        yield from (agent, seen["observation"], seen["action_mask"], float(reward))
        env.step(None if done else seen["action_mask"].argmax())


def v1_envs(name, players, rules):
    env_id, table = f"parlour/{IDS[name]}-v1", {"players": players, **rules}
    env = gymnasium.make(env_id, **table)
    seen, info = env.reset(seed=3)
    for _ in range(100):
        seen, reward, done, _, info = env.step(info["action_mask"].argmax())
        yield from (seen, reward, done)
        if done:
            seen, info = env.reset()
    vector = gymnasium.make_vec(env_id, 8, opponents=envs.Pool(["novice", "expert"]), **table)
    seen, infos = vector.reset(seed=4)
    for _ in range(60):
        seen, rewards, done, _, infos = vector.step(infos["action_mask"].argmax(1))
        yield from (seen, rewards, done)


def collector(name, players, rules):
    for opponents in (None, "expert", envs.Pool(["self", "novice", "expert"])):
        games = training.Collector(
            name, size=8, players=players, opponents=opponents, canonical=True, seed=5, **rules
        )
        rollout = games.collect(lambda seen, masks: np.asarray(masks).argmax(1), steps=120)
        yield from (rollout.observations, rollout.actions, rollout.rewards, rollout.seats)


def levels(name, players, rules):
    for policy in ("beginner", "easy", "medium", "hard", "grandmaster"):
        game = envs.new_game(name, players, 6, **rules)
        bot = policies.load(policy, name, players, seed=7, **rules)
        while not game.over and len(game.moves) < 25:
            game.play(bot.move(game.position(game.seat)))
        yield game.moves


def pooled_match(name, players, rules):
    pool = envs.Pool(["random", "novice", "expert"])
    score = evaluation.evaluate(name, "expert", pool, players, 600, 8, **rules)
    yield round(score.win_rate, 9), score.games, score.stalled


FACES = (canonical_batch, canonical_pettingzoo, v1_envs, collector, levels, pooled_match)
