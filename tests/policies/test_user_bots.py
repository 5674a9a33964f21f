"""A user's bot is checked, and named when it fails, wherever it sits."""

import copy
import sys

import bots
import gymnasium
import numpy as np
import pytest
from helpers import SAMPLES, after

from parlour import envs, evaluation, policies

GAME = after(9, "sevens")
POSITION = GAME.position(GAME.seat)


def in_an_env(bot):
    env = gymnasium.make("parlour/Sevens-v0", opponents=bot)
    seen = env.reset(seed=0)[0]
    for _ in range(3):
        seen = env.step(seen["action_mask"].argmax())[0]


SEATS = {
    "move": lambda bot: policies.load(bot, "sevens", seed=2**60).move(POSITION),
    "advise": lambda bot: policies.load(bot, "sevens", seed=2**60).advise(POSITION),
    "match": lambda bot: evaluation.evaluate("sevens", bot, deals=2),
    "env": in_an_env,
}
everywhere = pytest.mark.parametrize("play", SEATS.values(), ids=SEATS)


def acting(act, **more):
    return type("Guest", (), {"encoding": "hand", "act": staticmethod(act), **more})()


def moving(move):
    return type("Guest", (), {"move": staticmethod(move)})()


def edit_the_mask(_observations, masks):
    illegal = masks.argmin(1)
    masks[:] = 1
    return illegal


def edit_the_hand(position):
    position["hand"].append("7H")
    return {"type": "play", "card": "7H"}


class Unspeakable(Exception):
    def __repr__(self):
        raise RuntimeError


def fail(error):
    raise error


@everywhere
@pytest.mark.parametrize(
    "bot",
    [
        acting(edit_the_mask),
        acting(lambda _, masks: masks.argmax(1) + 0.5),
        acting(lambda _, masks: masks.argmax(1) - 52),
        acting(lambda _, masks: None),
        acting(lambda _, masks: masks),
        moving(edit_the_hand),
        moving(lambda position: "7H"),
    ],
)
def test_whatever_it_returns_or_edits_the_referee_stays_right(play, bot):
    before = copy.deepcopy(POSITION)
    with pytest.raises(evaluation.BotFailed, match="'Guest' moved illegally") as failure:
        play(bot)
    assert isinstance(failure.value, envs.IllegalMove)
    assert before == POSITION


@everywhere
@pytest.mark.parametrize(
    "bot",
    [
        acting(lambda *_: sys.exit(0)),
        acting(lambda *_: fail(Unspeakable())),
        moving(lambda _: fail(envs.ParlourError("two\nlines \x1b[2J"))),
        acting(lambda _, masks: masks.argmax(1), reseed=lambda *_: 1 / 0),
    ],
)
def test_whatever_it_raises_names_it_on_one_line(play, bot):
    with pytest.raises(evaluation.BotFailed, match="'Guest' raised") as failure:
        play(bot)
    assert str(failure.value).isprintable()


def test_ctrl_c_is_not_its_fault():
    with pytest.raises(KeyboardInterrupt):
        SEATS["match"](acting(lambda *_: fail(KeyboardInterrupt())))


@everywhere
def test_its_generator_may_take_only_32_bits(play):
    seeded = []
    play(
        acting(
            lambda _, masks: masks.argmax(1),
            reseed=lambda _, seed: seeded.append(np.random.RandomState(seed)),
        )
    )
    assert seeded


def test_a_class_or_a_function_makes_the_bot():
    moves = [SEATS["move"](bot) for bot in (bots.Lowest, lambda: bots.Lowest(), "bots:Lowest")]
    assert moves == [GAME.legal_moves()[0]] * 3
    with pytest.raises(envs.ParlourError, match=r"cannot load 'range'.*TypeError"):
        policies.load(range, "sevens")


def test_it_cannot_ask_for_the_engines_records():
    with pytest.raises(envs.ParlourError, match="unknown encoding 'state'"):
        policies.load(acting(edit_the_mask, encoding="state"), "sevens")


@everywhere
def test_a_subclass_of_bot_is_played_by_what_it_defines_and_is_checked_too(play):
    class Mine(policies.Bot):
        encoding, pick = "hand", staticmethod(np.argmax)

        def act(self, observations, masks):
            return self.pick(masks, axis=1)

    mine = Mine("mine", GAME.rules)
    play(mine)
    mine.pick = np.argmin
    with pytest.raises(evaluation.BotFailed, match="'mine' moved illegally"):
        play(mine)


def test_its_seed_in_a_match_gives_no_deal_away():
    def seeds(seed):
        given = []
        bot = acting(lambda _, masks: masks.argmax(1), reseed=lambda _, seed: given.append(seed))
        evaluation.evaluate("sevens", bot, deals=1, seed=seed)
        return given[-1]

    given = np.array([seeds(seed) for seed in range(60)], np.uint64)
    deals = np.concatenate([envs.held_out_deals(seed, 1) for seed in range(60)])
    agreement = ((given ^ deals)[:, None] >> np.arange(31, dtype=np.uint64) & 1).mean(axis=0)
    assert 0.25 < agreement.min() <= agreement.max() < 0.75
    assert given.max() < 2**32
    assert seeds(0) == given[0]


def test_one_that_fails_to_reseed_leaves_a_tournament_alone():
    calls = iter([None])
    bot = acting(lambda _, masks: masks.argmax(1), reseed=lambda *_: next(calls))
    results = evaluation.tournament("sevens", ["expert", "random", bot], deals=2)
    assert [bool(entrant.failure) for entrant in results.entrants] == [False, False, True]


@pytest.mark.parametrize("name", ["search", "expert", "bots:Lowest"])
def test_a_temperature_is_never_ignored(name):
    with pytest.raises(envs.ParlourError, match="temperature"):
        policies.load(name, "sevens", temperature=1)


@pytest.mark.parametrize(
    ("policy", "advice"),
    [
        (lambda observations, masks: masks.argmax(1), r"act\(observations, masks\) and .*encoding"),
        (SAMPLES / "shared_policy_sevens.zip", "training.save_policy"),
    ],
)
def test_what_is_not_a_bot_is_told_how_to_become_one(policy, advice):
    with pytest.raises(envs.ParlourError, match=advice):
        evaluation.evaluate("sevens", policy)


def test_a_stable_baselines_model_or_a_module_is_pointed_to_save_policy():
    from sb3_contrib import MaskablePPO

    model = MaskablePPO.load(SAMPLES / "shared_policy_sevens.zip")
    for policy in (model, model.policy):
        with pytest.raises(envs.ParlourError, match=r"training\.save_policy"):
            evaluation.evaluate("sevens", policy)


def test_a_run_is_named_by_its_policy_file():
    from parlour.training import Run

    run = Run(SAMPLES / "policy_v1.onnx", 1, 1, [], {})
    assert evaluation.evaluate("sevens", run, deals=1).policy == str(run.policy)
