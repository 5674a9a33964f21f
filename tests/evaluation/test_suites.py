import hashlib
import json
import shutil

import bots
import graphs
import numpy as np
import onnx
import pytest
from helpers import ROOT, SAMPLES
from test_forfeits import Remote

from parlour import envs, evaluation, policies
from parlour.evaluation import suites
from parlour.evaluation.statistics import mean_interval
from parlour.policies.loading import shipped_file
from parlour.policies.policy_file import PolicyFile, write_policy

FIRST, SECOND = SAMPLES / "policy_v1.onnx", SAMPLES / "policy_v2.onnx"
# A digest of the networks that suites play, and `expert`'s headline on 10 deals of suites 2 and 3.
FROZEN = {
    "happy_families": ("4edfd8c253379cd6", 0.383877, 0.235417),
    "sept_familles": ("93ae93b69247f455", 0.372664, 0.220833),
    "sevens": ("5a3c382db59923a4", 0.2875, 0.25625),
}


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_suite_never_changes_and_its_opponents_fit_its_tables(game):
    """New weights take a new name. Suite 2's figures are those of the release that it came with."""
    files = (shipped_file(name, game).data for name in suites.POPULATION[2:])
    second, third = (evaluation.run_suite(game, "expert", version=v, deals=10) for v in (2, 3))
    assert hashlib.sha256(b"".join(files)).hexdigest()[:16] == FROZEN[game][0]
    assert (second.headline, third.headline) == pytest.approx(FROZEN[game][1:], abs=1e-6)
    assert second.headline == pytest.approx(np.mean([score.win_rate for score in second.scores]))
    assert "grandmaster" not in {score.against for score in second.scores + third.scores}


def test_the_headline_is_the_default_table_alone_and_a_misfit_is_not_played():
    result = evaluation.run_suite("sevens", FIRST, deals=20)
    alone = [score for score in result.scores if score.seats == 1]
    rates = [score.win_rate for score in alone]
    assert (result.version, tuple(score.against for score in alone)) == (3, suites.POPULATION)
    assert (result.headline, result.worst, result.par) == pytest.approx(
        (np.mean(rates), min(rates), 0.25)
    )
    assert result.interval[0] < result.headline < result.interval[1]
    assert [line.par for line in result.split] == [0.5] * 8
    assert [line.win_rate for line in result.transfer] == [None] * len(result.skipped) == [None] * 5
    assert result._repr_html_().count("<td>not played") == 5
    assert alone[4] == evaluation.evaluate("sevens", FIRST, "hunter-v1", 4, 20, result.seed)


def test_a_policy_for_another_table_has_transfer_and_no_headline(cli, tmp_path):
    path = graphs.remembering(tmp_path / "three.onnx", envs.Rules.of("sevens", 3))
    result = evaluation.run_suite("sevens", path, deals=20)
    assert (result.headline, result.interval, result.worst) == (None, None, None)
    assert result.transfer[1].win_rate == pytest.approx(
        np.mean([score.win_rate for score in result.scores])
    )
    assert "no headline" in cli("suite", "sevens", path, "--deals", 1).out


@pytest.mark.parametrize(("version", "played", "matches"), [(2, 4, 22), (3, 8, 8)])
def test_several_files_give_an_interval_across_them(cli, tmp_path, version, played, matches):
    """Suite 2 counts a skipped table as lost."""
    other = graphs.remembering(tmp_path / "other.onnx", envs.Rules.of("sevens"))
    command = "suite", "sevens", FIRST, other, "--version", version, "--deals", 4
    result = json.loads(cli(*command, "--json").out)
    rates = np.reshape([score["win_rate"] for score in result["scores"]], (2, -1))[:, :played]
    assert result["headlines"] == pytest.approx(rates.sum(axis=1) / matches)
    assert result["interval"] == pytest.approx(mean_interval(rates.sum(axis=1) / matches))
    assert result["worst"] == pytest.approx(rates.mean(axis=0).min())
    assert "across 2 policies" in cli(*command).out


def test_the_interval_across_seeds_is_students():
    assert mean_interval(np.array([0.4, 0.5, 0.6])) == pytest.approx((0.2516, 0.7484), abs=1e-4)


@pytest.mark.parametrize(
    ("files", "settings", "reason"),
    [
        ([FIRST, SECOND], {}, "the same configurations"),
        ([], {}, "at least one"),
        ([FIRST, str(FIRST)], {"deals": 1}, "twice"),
        (["expert", "EXPERT"], {"deals": 1}, "twice"),
        ([bots.LowestInBatches()] * 2, {"deals": 1}, "twice"),
        (FIRST, {"quick": True, "deals": 5}, "either"),
        (FIRST, {"illegal": "ignore"}, "unknown illegal mode"),
    ],
)
def test_what_cannot_be_scored_is_refused(files, settings, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        evaluation.run_suite("sevens", files, **settings)


def test_a_copy_of_a_file_is_not_another_seed(tmp_path):
    with pytest.raises(envs.ParlourError, match="twice"):
        evaluation.run_suite("sevens", [FIRST, shutil.copy(FIRST, tmp_path)], deals=1)


class FixedSize:
    encoding = "hand"

    def __init__(self):
        rules = envs.Rules.of("sevens")
        self.weights = np.ones((envs.layout_of(rules, "hand").width, rules.actions))

    def act(self, observations, masks):
        return np.where(masks, observations @ self.weights, -np.inf).argmax(1)


class FourPlayers(FixedSize):
    def fits(self, rules):
        return rules.players == 4 and not rules.changed


def test_a_bot_that_fails_at_a_transfer_table_keeps_its_headline():
    found, declared = (evaluation.run_suite("sevens", b, deals=2) for b in (FixedSize, FourPlayers))
    assert found.headline == declared.headline is not None
    assert [line.win_rate is None for line in found.transfer] == [True, True, True, False, True]
    assert len(found.skipped) == 4
    assert found.skipped[0].startswith("sevens, 2 players: policy 'FixedSize' raised: ValueError")
    assert len(found.scores) == 8 + 8 + 7
    assert len(declared.skipped) == 5
    assert "says that it does not fit sevens, 2 players" in declared.skipped[0]
    assert evaluation.run_suite("sevens", FixedSize, version=1, deals=2).headline > 0


def test_a_table_is_given_up_whole_and_for_every_seed():
    class Tiring(bots.LowestInBatches):
        matches = 0

        def reseed(self, seed):
            self.matches += 1

        def act(self, observations, masks):
            assert len(masks) > 2 or self.matches != 6 + 16 + 3  # The third match of two players.
            return masks.argmax(1)

    result = evaluation.run_suite("sevens", [bots.LowestInBatches(), Tiring()], deals=1)
    assert [line.win_rate is None for line in result.transfer] == [True] + [False] * 4
    assert 2 not in {score.players for score in result.scores}


def test_a_failure_where_a_bot_should_fit_stops_the_suite():
    boastful = FixedSize()
    boastful.fits = lambda rules: True
    for bot, finished in ((boastful, 16), (bots.Crash, 0)):
        with pytest.raises(evaluation.BotFailed) as failure:
            evaluation.run_suite("sevens", bot, deals=1)
        assert len(failure.value.scores) == finished


def test_a_bot_is_refused_wherever_it_says_that_it_does_not_fit():
    with pytest.raises(envs.ParlourError, match="says that it does not fit"):
        evaluation.evaluate("sevens", "expert", FourPlayers, players=3)
    bot = policies.load(FourPlayers, "sevens")
    assert [bot.fits(envs.Rules.of("sevens", players)) for players in (3, 4)] == [False, True]


@pytest.mark.parametrize(
    ("recipe", "named"),
    [
        ({"opponents": {"self": 1, "hunter-v1": 1, "pupil-v1": 0, "expert": 1}}, ["hunter-v1"]),
        ({"teacher": "Reader v1", "init": "a/hermit_v1_sevens.onnx"}, ["hermit-v1", "reader-v1"]),
        ({"stages": {"first": {"opponents": {"pupil-v1": 1}}}}, ["pupil-v1"]),
        ({"population": {"seed_settings": {"teacher": "pupil-v1"}}}, ["pupil-v1"]),
        ({"opponents": {"<hunter-v1 #1>": 1, "runs/pupil-v10.onnx": 1}}, ["hunter-v1"]),
        ({"opponents": "another program's note", "stages": 3}, []),
    ],
)
def test_the_result_names_the_rivals_that_a_policy_trained_against(tmp_path, recipe, named):
    metadata = PolicyFile.read(FIRST).metadata.model_copy(update={"recipe": recipe})
    write_policy(tmp_path / "p.onnx", onnx.load(FIRST), metadata)
    result = evaluation.run_suite("sevens", tmp_path / "p.onnx", deals=1)
    assert (f"trained against {', '.join(named)})" in str(result)) == bool(named)
    assert result.trained_against == named


def test_forfeits_are_counted_and_a_failure_keeps_the_finished_matches(cli):
    result = evaluation.run_suite("sevens", Remote(), deals=1)
    assert result.illegal == sum(score.illegal for score in result.scores) > 0
    with pytest.raises(evaluation.BotFailed) as failure:
        evaluation.run_suite("sevens", Remote(calls=40), deals=1)
    kept = failure.value.scores
    assert 0 < len(kept) < 8
    assert kept == result.scores[: len(kept)]
    stopped = cli("suite", "sevens", "test_suites:Failing", "--deals", 1, "--json")
    assert (stopped.code, len(json.loads(stopped.out)["scores"])) == (2, len(kept))


def Failing():
    return Remote(calls=40)


@pytest.mark.parametrize("name", suites.RIVALS)
def test_a_rival_plays_in_compiled_code_and_takes_no_part_in_any_recipe(name):
    assert all(policies.load(name.upper(), game).compiled for game in envs.GAMES)
    for recipe in (ROOT / "configs").glob("*.toml"):
        lines = recipe.read_text(encoding="utf-8").splitlines()
        assert not [line for line in lines if name in line and not line.startswith("#")]


def test_a_notebook_shows_a_game_and_a_score():
    assert envs.new_game("sevens", seed=0)._repr_png_().startswith(b"\x89PNG")
    score = evaluation.evaluate("sevens", "expert", deals=2)
    assert f"<td>{score.win_rate:.1%} (" in score._repr_html_()
