"""`canonical=True`, from a learner's games to its policy file."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from small_runs import SAMPLE, train

from parlour import envs, policies, training
from parlour.training.layers import with_defaults
from parlour.training.networks.factory import network_for
from parlour.training.ppo.ppo import PPO


def test_a_collector_keeps_everything_in_the_order_that_act_saw():
    def act(observations, masks):
        assert (
            np.take_along_axis(
                collector.batch.last.action_mask[collector.rows], collector.orders, 1
            )
            == masks
        ).all()
        return masks.argmax(1)

    collector = training.Collector("happy_families", 16, opponents="expert", canonical=True, seed=0)
    rollout = collector.collect(act, 60)
    assert len(rollout) > 50 and (rollout.actions == rollout.masks.argmax(1)).all()
    assert (rollout.hands[:, 0] == collector.layout.split(rollout.observations)["hand"]).all()


def test_a_teacher_is_heard_in_that_order():
    settings = {"game": "sevens", "canonical": True, "teacher": "expert", "games": 64, "threads": 1}
    recipe = with_defaults(settings)
    ((actor,),) = PPO(recipe, network_for(recipe, None), 0).actors
    actor.collect(0)
    taught = actor.rollout.extras["teacher_probs"]
    assert len(taught) and (taught * actor.rollout.masks).sum(1) == pytest.approx(1)


@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_a_run_writes_a_canonical_file_that_can_be_fine_tuned(tmp_path, algo):
    run = train(tmp_path / "first", canonical=True, algo=algo)
    assert policies.load(run.policy).canonical
    if algo == "ppo":
        assert policies.load(train(tmp_path / "next", init=run.policy).policy).canonical


def test_a_model_of_the_v1_id_is_saved_as_it_plays(tmp_path):
    env = gymnasium.make("parlour/SeptFamilles-v1", opponents="random")
    model = MaskablePPO("MlpPolicy", env, seed=0)
    model.policy.action_net.weight.data *= 100  # So that no two moves nearly tie.
    bot = policies.load(training.save_policy(model, tmp_path / "mine.onnx"))
    turns = envs.make("sept_familles", canonical=True)
    turns.reset(seed=0)
    for _ in range(20):
        seen, position = turns.last()[0], turns.game.position(turns.game.seat)
        masks = seen["action_mask"] > 0
        turns.step(model.predict(seen["observation"], action_masks=masks, deterministic=True)[0])
        assert bot.move(position) == turns.game.moves[-1]
    with pytest.raises(envs.ParlourError, match="in the canonical order"):
        training.save_policy(model, tmp_path / "wrong.onnx", canonical=False)


def test_our_networks_are_refused_the_order(tmp_path):
    ours = training.network_of(envs.layout_of(envs.Rules.of("sevens")))
    env = training.ParlourVecEnv("sevens", 2, canonical=True)
    for refused in (
        lambda: MaskablePPO(training.SharedPolicy, env),
        lambda: train(tmp_path, canonical=True, network=ours),
        lambda: train(tmp_path, canonical=True, init=SAMPLE),
        lambda: training.save_policy(ours, tmp_path / "ours.onnx", canonical=True),
    ):
        with pytest.raises(envs.ParlourError, match="canonical"):
            refused()
