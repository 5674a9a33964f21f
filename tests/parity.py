"""JavaScript against Python. `python tests/parity.py POSITIONS` is the long run: `make parity`."""

import collections
import functools
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from helpers import ROOT, variants, walk
from odd_positions import respelt, scrambled, snapshot_of

from parlour import envs, policies
from parlour.policies.levels import LEVELS

TOLERANCE = 1e-4
ANSWER = """
import { readFileSync } from "node:fs";
import * as bots from "parlour-bots";
import { answer } from "./answer.js";
console.log(JSON.stringify(await answer(bots, ...JSON.parse(readFileSync(0)))));
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


def install(folder, runtime=None):
    """An app outside the checkout, with what `npm pack` gives. `runtime` saves a download."""
    source, app = folder / "checkout", folder / "app"
    ignore = shutil.ignore_patterns("node_modules", "weights")
    package = shutil.copytree(ROOT / "frontends/js", source / "frontends/js", ignore=ignore)
    shutil.copytree(ROOT / "policies/weights", source / "policies/weights")
    run("npm", "pack", "--pack-destination", folder, cwd=package)
    app.mkdir()
    needs = {"parlour-bots": str(*folder.glob("*.tgz"))}
    needs |= {"onnxruntime-web": f"file:{runtime}"} if runtime else {}
    (app / "package.json").write_text(json.dumps({"type": "module", "dependencies": needs}))
    run("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=app)
    shutil.copy(package / "test/answer.js", app)
    return app


def in_node(app, requests, files=None):
    data = json.dumps([requests, {name: list(Path(name).read_bytes()) for name in files or ()}])
    return json.loads(run("node", "--input-type=module", "-e", ANSWER, cwd=app, input=data))


def positions(every):
    """From games at every table size, under random options: strict, lenient and scrambled."""
    chance = random.Random(0)
    for seed, players, name in itertools.product(range(999), range(2, 9), envs.GAMES):
        rules = variants(name, players, seed + 1 + players % 2)[-1]
        player = policies.load(
            chance.choice(["expert", "novice"]), name, players, seed, **rules.changed
        )
        for game in walk(rules, seed, player, limit=200):
            if game.over or chance.random() * every > 1:
                continue
            whole, table = game.position(game.seat), snapshot_of(game)
            cut = {"strict": False, "events": whole["events"][-chance.randint(1, 30) :]}
            kinds = [whole, whole, respelt(whole), table, whole | cut, table | cut]
            kinds.append({key: whole[key] for key in whole if key != "dealer"} | {"strict": False})
            position = chance.choice([*kinds, scrambled(game, chance), scrambled(game, chance)])
            for move in position.get("allowed", [])[::2]:
                move["id"] = chance.random()
            yield position


def requests_for(count, every):
    names = itertools.cycle(["grandmaster"] * 3 + [*LEVELS])
    chosen = itertools.islice(positions(every), count)
    return [{"game": seen["game"], "policy": next(names), "position": seen} for seen in chosen]


@functools.cache
def _bot(policy, rules):
    return policies.load(policy, rules.game, rules.players, 0, **rules.changed)


def _choice(answer):
    return answer["move"], answer.get("allowed_index")


def gap(request, answer):
    """The largest difference in a probability, having checked that all else agrees."""
    try:
        view = envs.read_position(request["position"])
        advice = _bot(request["policy"], view.rules).advise(view)
    except envs.ParlourError as refusal:
        assert "error" in answer, (refusal, request)
        return 0
    assert "error" not in answer, (answer, request)
    ours, theirs = advice["probabilities"], answer["probabilities"]
    assert [*map(_choice, ours)] == [*map(_choice, theirs)], request
    assert _choice(answer) in map(_choice, ours)
    assert ("warnings" in advice) == ("warnings" in answer)
    assert advice.get("warnings") or not answer.get("warnings"), (answer, request)
    pairs = [(a["probability"], b["probability"]) for a, b in zip(ours, theirs, strict=True)]
    pairs.append((advice.get("win_chance", -1), answer.get("win_chance", -1)))
    return max(abs(one - other) for one, other in pairs)


def main(count):
    requests = requests_for(count, every=6)
    with tempfile.TemporaryDirectory() as folder:
        answers = in_node(install(Path(folder)), requests)
    gaps, times = collections.defaultdict(list), collections.defaultdict(list)
    for request, answer in zip(requests, answers, strict=True):
        gaps[request["game"]].append(gap(request, answer))
        times[request["game"]].append(answer["milliseconds"])
    for game, taken in times.items():
        print(
            f"{game}: {len(taken)} positions, largest gap {max(gaps[game]):.1e}; a move takes "
            f"{statistics.mean(taken):.1f} ms on average"
        )
    assert max(map(max, gaps.values())) < TOLERANCE


if __name__ == "__main__":
    main(int(sys.argv[1]))
