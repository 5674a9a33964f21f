import numpy as np
import pytest
import torch
from small_runs import TINY, assert_same_weights, resume, train

from parlour import envs, policies, training
from parlour.policies.seating import CALLER
from parlour.training import run
from parlour.training.checkpoint import load_checkpoint
from parlour.training.collector import Collector
from parlour.training.ppo.opponents import RecipeSeating, fitted
from parlour.training.ppo.ppo import PPO

SMALL = {"steps": 3072, "population": {"seeds": 2, "exploiters": 2, "budget": 0.2}}
MEMBERS = ["exploiter1", "exploiter2", "seed1", "seed2"]


@pytest.fixture
def met(monkeypatch):
    """For each rollout of a run with a population, the bots that its learner could meet."""
    rollouts, iterate = [], PPO.iterate

    def noting(learner, spent):
        if learner.recipe.population:
            rollouts.append(learner.actors[0][0].collector._lineup.bots)
        return iterate(learner, spent)

    monkeypatch.setattr(PPO, "iterate", noting)
    return rollouts


def member(folder, name):
    return load_checkpoint(folder / "population" / name / "checkpoint.npz")


def holds(bot, arrays, group="weights"):
    weights = bot.module.state_dict().items()
    return all(np.array_equal(weight, arrays[f"{group}/{name}"]) for name, weight in weights)


def test_seeds_and_their_checkpoints_are_met_from_the_start_and_exploiters_as_they_come(
    tmp_path, met
):
    done = train(tmp_path, opponents={"self": 1}, **SMALL)
    assert [len(bots) for bots in met] == [4, 4, 5, 5, 6, 6]
    assert done.steps == 3072
    assert all(bot.temperature == 1 for bot in met[-1])
    wanted = [("seed1", "weights"), ("seed1", "past0"), ("seed2", "weights"), ("seed2", "past0")]
    wanted += [("exploiter1", "weights"), ("exploiter2", "weights")]
    for bot, (name, group) in zip(met[-1], wanted, strict=True):
        assert holds(bot, member(tmp_path, name)[1], group)
    recipes = [member(tmp_path, name)[0].recipe for name in MEMBERS]
    assert len({0, *(recipe.seed for recipe in recipes)}) == 5
    assert {recipe.steps for recipe in recipes} == {614}


def test_an_exploiter_starts_as_the_learner_then_was_and_meets_only_that(tmp_path, monkeypatch):
    class Stop(Exception):
        pass

    def stop(*_):
        raise Stop

    monkeypatch.setattr(run, "opponents_in", stop)
    with pytest.raises(Stop):
        train(tmp_path, encoding="hand", steps=2048, population={"exploiters": 1})
    (learner, weights), (progress, arrays) = (
        load_checkpoint(tmp_path / "checkpoint.npz"),
        member(tmp_path, "exploiter1"),
    )
    assert learner.steps == 1024
    assert progress.recipe.opponents == {"learner": 1}
    for key in (key for key in weights if key.startswith("weights/")):
        np.testing.assert_array_equal(arrays[key.replace("weights/", "past0/")], weights[key])


def test_a_stopped_run_keeps_its_finished_members_and_meets_them_again(tmp_path, monkeypatch, met):
    run_recipe = run.run_recipe

    def stopping(recipe, folder, *others, **more):
        if folder.name == "exploiter2":
            raise KeyboardInterrupt
        return run_recipe(recipe, folder, *others, **more)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(run, "run_recipe", stopping)
        train(tmp_path, opponents={"self": 1}, **SMALL)
    made = {path: path.stat().st_mtime_ns for path in tmp_path.glob("population/*/*.*")}
    assert resume(tmp_path).steps == 3072
    assert [len(bots) for bots in met] == [4, 4, 5, 5, 6, 6]
    assert len(made) == 18
    assert made == {path: path.stat().st_mtime_ns for path in made}


def test_the_recipe_trains_it_again_and_overwriting_removes_the_members(tmp_path):
    done = train(tmp_path / "a", steps=2048, population={"seeds": 1, "exploiters": 1})
    training.train(out=tmp_path / "b", quiet=True, **done.recipe)
    assert_same_weights(tmp_path / "a", tmp_path / "b")
    train(tmp_path / "a", overwrite=True)
    assert not (tmp_path / "a" / "population").exists()


def test_a_users_module_gets_an_exploiter_from_scratch(tmp_path, met):
    layout = envs.layout_of(envs.Rules.of("sevens"), "hand")
    module = torch.nn.Linear(layout.width, layout.rules.actions)
    train(tmp_path, network=module, encoding="hand", population={"exploiters": 1})
    assert member(tmp_path, "exploiter1")[0].recipe.init is None
    assert met[-1][0].encoding == "knowledge"


@pytest.mark.slow
def test_an_exploiter_has_the_depth_of_a_residual_learner(tmp_path, met):
    train(tmp_path, network="residual", depth=2, width=8, population={"exploiters": 1})
    assert met[-1][0].module.sizes == {"width": 8, "depth": 2}


def test_the_population_takes_its_share_and_the_hardest_member_most_of_that():
    rules = envs.Rules.of("happy_families")
    members = [policies.load(name, rules.game, seed=0) for name in ("random", "expert")]
    others = [(fitted("novice", [rules], 0), 1)]
    seating = RecipeSeating(others, {rules: 1}, 1, members, 0.7)
    np.testing.assert_array_equal(seating.chances(), [0.5, 0.5])
    collector = Collector(rules.game, 256, opponents=seating, seed=0)
    player = policies.load("expert", rules.game, seed=1)
    collector.collect(lambda *_: player.choose(collector.batch, collector.rows)[0], 300)
    seated = seating.draw(np.random.default_rng(0), np.zeros(4000, int))
    assert ((seated == CALLER).sum(1) == 1).all()
    easy, hard, other = np.bincount(seated.max(1), minlength=3) / 4000
    assert other == pytest.approx(0.3, abs=0.03)
    assert hard > 20 * easy


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population": {"share": 0.3}}, "population needs seeds or exploiters"),
        ({"population": {"seeds": 1}, "algo": "maskable-ppo"}, "population needs the ppo algo"),
        ({"population": {"seeds": 17}}, "seeds"),
        ({"population": {"sedes": 1}}, "seeds"),
        ({"population": {"seeds": 1, "seed_settings": {"players": 3}}}, "its own players"),
        ({"population": {"exploiters": 1, "exploiter_settings": {"clip": -1}}}, "clip"),
        ({"ray": "local"}, "ray needs a population"),
    ],
)
def test_a_population_that_cannot_work_is_refused_before_any_training(tmp_path, settings, message):
    with pytest.raises(envs.ParlourError, match=message):
        training.train("sevens", out=tmp_path / "run", **TINY | settings)
    assert not (tmp_path / "run").exists()
