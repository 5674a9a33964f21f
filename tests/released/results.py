"""Digests of seeded games, observations and bots' moves, through public names alone."""

import hashlib
import json
import random

import gymnasium
import numpy as np

from parlour import envs, evaluation, policies

IDS = {"happy_families": "HappyFamilies", "sept_familles": "SeptFamilles", "sevens": "Sevens"}
TABLES = [
    *(("happy_families", players, {}) for players in range(2, 8)),
    ("happy_families", 2, {"fishing_penalty": True, "hand_size": 4, "next_turn": "asked"}),
    ("happy_families", 5, {"fishing_penalty": True, "open_memory": True}),
    ("happy_families", 6, {"teams": True, "tiebreak": "replay"}),
    ("happy_families", 4, {"tiebreak": "replay", "stall_limit": 60}),
    *(("sept_familles", players, {}) for players in range(3, 7)),
    ("sept_familles", 4, {"lucky_draw": True, "next_turn": "asked"}),
    ("sept_familles", 5, {"hand_size": 1, "families": list("ABCDEFG")}),
    *(("sevens", players, {}) for players in range(3, 9)),
    ("sevens", 5, {"start": "7D"}),
    ("sevens", 4, {"start": "domino", "hands": 3}),
    ("sevens", 3, {"hands": 7}),
]
ENCODINGS = ("hand", "history", "knowledge")


def lone_game(name, players, rules):
    for seed in range(2):
        game = envs.new_game(name, players, seed, illegal="forfeit", **rules)
        chance, layouts = random.Random(seed), [envs.layout_of(game.rules, e) for e in ENCODINGS]
        yield [(layout.width, layout.high) for layout in layouts]
        while not game.over:
            seat = chance.randrange(players)
            yield from (game.observe(seat, layout)["observation"] for layout in layouts)
            if chance.random() < 0.1:
                yield from (game.state(), game.position(seat), game.render(seat), game.render())
            if chance.random() < 0.05:
                game.step(chance.randrange(game.rules.actions))
            else:
                game.play(chance.choice(game.legal_moves()))
            yield game.rewards
        yield from (game.events(), game.winners, game.stalled, envs.record_of(game))


def batch(name, players, rules):
    for encoding in ENCODINGS:
        games = envs.batch(name, 16, players, 1, encoding, reward=(1, 0.5), **rules)
        yield from games.reset()
        for _ in range(400):
            yield from games.step(games.random_actions())
        yield from games.random_playouts()


def bots(name, players, rules):
    for policy in ("random", "novice", "expert", "champion"):
        game = envs.new_game(name, players, 3, **rules)
        bot = policies.load(policy, name, players, seed=4, **rules)
        while not game.over and len(moves := game.moves) < 60:
            position = game.position(game.seat)
            if policy == "expert" and len(moves) % 15 == 0:
                deals = envs.read_position(position).sample_deals(5, seed=5)
                yield from (deals.hands, deals.piles, bot.advise(position))
            game.play(bot.move(position))
        yield game.moves


def learner_envs(name, players, rules):
    env_id, table = f"parlour/{IDS[name]}-v0", {"players": players, **rules}
    for opponents in ("expert", envs.Pool(["random", "novice", "expert"], [1, 2, 3])):
        env = gymnasium.make(env_id, opponents=opponents, reward="score", **table)
        seen, info = env.reset(seed=6)
        for move in range(150):
            yield from (seen["observation"], info["seat"], info["won"], info["illegal"])
            seen, reward, done, _, info = env.step(seen["action_mask"].argmax() if move % 9 else 0)
            yield reward
            if done:
                yield from (seen["observation"], info["won"], info["stalled"])
                seen, info = env.reset()
        vector = gymnasium.make_vec(env_id, 8, opponents=opponents, **table)
        seen = vector.reset(seed=7)[0]
        for _ in range(60):
            seen, rewards, done, _, _ = vector.step(seen["action_mask"].argmax(1))
            yield from (seen["observation"], rewards, done)


def envs_against_champion(name, players, rules):
    opponents = envs.Pool(["champion", "expert"])
    vector = gymnasium.make_vec(
        f"parlour/{IDS[name]}-v0", 4, opponents=opponents, players=players, **rules
    )
    seen = vector.reset(seed=8)[0]
    for _ in range(5):
        seen = vector.step(seen["action_mask"].argmax(1))[0]
        yield seen["observation"]


def pettingzoo(name, players, rules):
    env = envs.make(name, players, **rules)
    env.reset(seed=9)
    for _ in range(2):
        for agent in env.agent_iter(100):
            seen, reward, done, _, _ = env.last()
            yield from (agent, seen["observation"], reward)
            env.step(None if done else seen["action_mask"].argmax())
        env.reset()


def match(name, players, rules):
    score = evaluation.evaluate(name, "expert", "novice", players, 40, 10, **rules)
    yield round(score.win_rate, 9), score.games, score.stalled


FACES = (lone_game, batch, bots, learner_envs, envs_against_champion, pettingzoo, match)


def label(face, name, players, rules):
    return " ".join([face.__name__, name, str(players), *rules])


def digest(parts):
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        else:
            total.update(json.dumps(part, sort_keys=True).encode())
    return total.hexdigest()[:16]
