import copy
import pickle
import random
import subprocess
from pathlib import Path

import numpy as np
import own_games
import pytest
import stand_in
import torch
from helpers import variants

from parlour import envs, evaluation
from parlour.training import TensorBatch
from parlour.training.tensors import kernel, launch, ptx

RULE_SETS = ["happy_families", "sevens"]  # 7 Familles has the same kernel as Happy Families.
CUDA = pytest.param("cuda", marks=pytest.mark.gpu)
DEVICES = ["cpu", CUDA]


def pair_of(rules, size, device, seed=0, **settings):
    settings |= {"players": rules.players, "seed": seed, **rules.changed}
    reference = envs.batch(rules.game, size, illegal="forfeit", **settings)
    return TensorBatch(rules.game, size, device, **settings), reference


def assert_same(step, wanted):
    for name in envs.Step._fields:
        got, expected = getattr(step, name).cpu().numpy(), getattr(wanted, name)
        assert got.dtype == expected.dtype, name
        assert np.array_equal(got, expected), name


def assert_same_play(games, reference, moves, chance):
    """A tenth of the actions are arbitrary, and some of those are far out of range."""
    assert_same(games.reset(), reference.reset())
    rows, size = np.arange(games.size), games.rules.actions
    for _ in range(moves):
        legal = games.random_actions().cpu().numpy()
        assert np.array_equal(legal, reference.random_actions())
        actions = np.where(
            chance.random(games.size) < 0.1, chance.integers(size, size=len(rows)), legal
        )
        # `Batch` refuses an action that is out of range, so it gets an illegal one instead.
        refused = reference.last.action_mask[rows, actions] == 0
        wild = chance.choice([-1, -2, size, 2**32, 2**63 - 1, -(2**63)], games.size)
        given = np.where(refused & (chance.random(games.size) < 0.5), wild, actions)
        step, wanted = games.step(torch.tensor(given)), reference.step(actions)
        assert_same(step, wanted)
        assert np.array_equal(wanted.illegal, refused)
        assert np.array_equal(games.hands().cpu(), reference.hands())
    for layout, seat in ((envs.state_layout(games.rules), None), (games.layout, 1)):
        pairs = zip(games.observe(layout, seat), reference.observe(None, layout, seat), strict=True)
        assert all(np.array_equal(got.cpu(), expected) for got, expected in pairs)
    assert_same(games.reset(), reference.reset())


def check_variants(game, device, count, size, moves):
    chance = random.Random(game)
    for players in range(2, 9):
        for seed, rules in enumerate(variants(game, players, count)):
            encoding = envs.ENCODINGS[(players + seed) % len(envs.ENCODINGS)]
            settings = {
                "canonical": chance.random() < 0.5,
                "reward": chance.choice(["win", "score", (2, 0.5)]),
                "history_length": chance.choice([None, 1, 5, 400]),
            }
            games, reference = pair_of(rules, size, device, seed, encoding=encoding, **settings)
            assert_same_play(games, reference, moves, np.random.default_rng(seed))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("game", envs.GAMES)
def test_it_plays_the_games_of_a_batch_under_any_rules_and_encoding(game, device):
    check_variants(game, device, count=8, size=8 if device == "cpu" else 150, moves=100)


@pytest.mark.parametrize("game", RULE_SETS)
def test_the_entry_of_the_gpu_kernel_plays_those_games_too(game, monkeypatch):
    driver = stand_in.install(monkeypatch, game)
    check_variants(game, "cpu", count=3, size=3, moves=60)
    games, reference = pair_of(envs.Rules.of(game), ptx.BLOCK + 3, "cpu")
    assert_same_play(games, reference, 3, np.random.default_rng(0))
    assert not games.last.observation.is_contiguous()  # It was stored by column.
    assert driver.loads == 1

    on_gpu = TensorBatch(game, 5, "cpu", seed=0, opponents="expert")
    monkeypatch.undo()
    on_cpu = TensorBatch(game, 5, "cpu", seed=0, opponents="expert")
    wanted = [[part.clone() for part in step] for step in random_play(on_cpu, 40)]
    stand_in.install(monkeypatch, game)
    for step, expected in zip(random_play(on_gpu, 40), wanted, strict=True):
        assert all(map(torch.equal, step, expected))


@pytest.mark.parametrize("game", RULE_SETS)
def test_the_kernel_assembles_for_the_oldest_gpu_that_we_support(game, tmp_path):
    nvcc = pytest.importorskip("nvidia.cuda_nvcc")
    (tmp_path / "kernel.ptx").write_text(stand_in.compiled(game).ptx)
    ptxas = Path(next(iter(nvcc.__path__)), "bin", "ptxas")
    command = [ptxas, f"-arch={ptx.OLDEST_GPU}", "-O1", "kernel.ptx", "-o", "kernel.cubin"]
    assembled = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (assembled.returncode, assembled.stderr) == (0, "")


@pytest.mark.slow
@pytest.mark.parametrize("game", ["go_fish", "tricks"])
def test_a_users_game_runs_on_either_device(game, monkeypatch, tmp_path):
    with own_games.registered(game):
        rules = envs.Rules.of(game)
        settings = {"encoding": "events", "canonical": rules.spec.has_canonical_order}
        assert_same_play(*pair_of(rules, 4, "cpu", **settings), 150, np.random.default_rng(0))
        test_the_kernel_assembles_for_the_oldest_gpu_that_we_support(game, tmp_path)
        stand_in.install(monkeypatch, game)
        assert_same_play(*pair_of(rules, 4, "cpu", **settings), 150, np.random.default_rng(0))
        with pytest.raises(envs.ParlourError, match="expert"):
            TensorBatch(game, 1, "cpu", opponents="expert")


def test_the_ptx_is_compiled_once_for_each_rule_set_with_a_message(monkeypatch, tmp_path, capsys):
    batches = [TensorBatch(game, 1, "cpu") for game in (*RULE_SETS, "sept_familles")]
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(ptx, "compile_in_child", lambda rules, _: ptx.Compiled("", rules.game))
    found = [ptx.ptx_for(batch.rules, batch._arrays) for batch in batches * 2]
    assert found == [*RULE_SETS, "happy_families"] * 2
    assert capsys.readouterr().err.count("for the GPU") == 2


def test_an_error_of_the_driver_is_raised(monkeypatch):
    driver = stand_in.install(monkeypatch, "sevens")
    games = TensorBatch("sevens", 1, "cpu")
    driver.status = type(driver.status).CUDA_ERROR_LAUNCH_FAILED
    with pytest.raises(RuntimeError, match="LAUNCH_FAILED"):
        games.reset()


def random_play(games, moves):
    yield games.reset()
    for _ in range(moves):
        yield games.step(games.random_actions())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("game", "opponents"),
    [("sevens", "random"), ("sevens", "expert"), ("happy_families", "novice")],
)
def test_the_learner_keeps_one_seat_and_scores_as_in_an_evaluation(game, opponents, device):
    games = TensorBatch(game, 3000, device, seed=0, encoding="hand", opponents=opponents)
    seat = games.reset().seat.clone()
    assert seat.bincount().min() > 600
    returns, playing = torch.zeros(3000, device=device), torch.ones(3000, device=device).bool()
    while playing.any():
        step = games.step(games.random_actions())
        returns += step.rewards.gather(1, seat[:, None])[:, 0] * playing
        ended = playing & step.done
        assert torch.equal(step.winners[ended], step.rewards[ended] > -0.25)
        playing &= ~step.done
        assert torch.equal(step.seat[playing], seat[playing])
    score = evaluation.evaluate(game, "random", opponents, deals=1000, seed=0)
    assert returns.mean().item() + 0.25 == pytest.approx(score.win_rate, abs=0.03)


@pytest.mark.parametrize("game", envs.GAMES)
def test_games_that_end_before_the_learner_moves_are_skipped(game):
    deck = (
        {"suits": 1, "ranks": ["6", "7", "8"]} if game == "sevens" else {"families": 2, "roles": 2}
    )
    games = TensorBatch(game, 64, "cpu", 3, seed=0, opponents="expert", **deck)
    for step in random_play(games, 20):
        assert step.action_mask.any(1).all()
        assert not step.illegal.any()
    assert step.done.any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_identically_and_independently(duplicate, device):
    games = TensorBatch("sevens", 4, device, seed=0, canonical=True, opponents="novice")
    *_, last = random_play(games, 5)
    twin = duplicate(games)
    assert all(map(torch.equal, twin.last, last))
    seen = [
        torch.stack([one.step(one.random_actions()).observation.clone() for _ in range(30)])
        for one in (games, twin)
    ]
    assert torch.equal(*seen)
    assert torch.equal(games.reset().observation, twin.reset().observation)
    unseeded = TensorBatch("sevens", 4, device)
    assert not torch.equal(duplicate(unseeded).reset().observation, unseeded.reset().observation)


def test_overwriting_a_steps_tensors_does_not_change_the_games():
    games, reference = pair_of(envs.Rules.of("happy_families"), 4, "cpu", canonical=True)
    step, _ = games.reset(), reference.reset()
    for _ in range(20):
        for tensor in step:
            tensor.fill_(99)
        step, wanted = (
            games.step(games.random_actions()),
            reference.step(reference.random_actions()),
        )
        assert np.array_equal(step.observation, wanted.observation)


def test_a_deal_changes_only_its_rows():
    games = TensorBatch("sevens", 3, "cpu", seed=0)
    before = list(random_play(games, 9))[-1].observation.clone()
    after = games.deal(torch.tensor([False, True, False])).observation
    assert (before == after).all(1).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "cuda:99"}, "sees no such CUDA device$"),
        ({"device": "gpu"}, "device must be cpu or cuda"),
        ({"device": "mps"}, "device must be cpu or cuda"),
        ({"opponents": "grandmaster"}, "opponents"),
        ({"reward": lambda step: step.rewards}, "no reward function"),
        ({"size": 0}, "size"),
        ({"suit": 3}, "suit"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(envs.ParlourError, match=message):
        TensorBatch("sevens", **{"size": 2, "device": "cpu"} | settings)


def test_bad_calls_are_refused_and_change_nothing():
    games = TensorBatch("sevens", 2, "cpu", seed=0)
    with pytest.raises(envs.ParlourError, match="reset"):
        games.step([0, 0])
    before = games.reset().observation.clone()
    for actions in (0, [0], [[0], [0]], [0.0, 1.0], [True, False], "ab", None, [2**70, 0]):
        with pytest.raises(envs.IllegalMove, match="expected 2 whole-number actions"):
            games.step(actions)
    with pytest.raises(envs.ParlourError, match="last 32 events"):
        games.observe(envs.layout_of(games.rules, "events"))
    with pytest.raises(envs.ParlourError, match="not one of"):
        games.observe(envs.layout_of(envs.Rules.of("sevens", 3)))
    assert torch.equal(games.observe(games.layout)[0], before)


def test_a_step_reads_nothing_on_the_host(monkeypatch):
    class Idle(launch.CudaLaunch):
        def __init__(self, *_):
            pass

        def __call__(self, settings):
            tasks.append(settings.task)

    tasks = []
    monkeypatch.setitem(launch.LAUNCHES, "meta", Idle)
    games = TensorBatch("sevens", 2, "meta", canonical=True)
    games.reset()
    assert games.step(games.random_actions()).observation.shape == (2, games.layout.width)
    assert games.hands().shape == (2, 4, 52)
    assert tasks == [kernel.DEAL, kernel.CHOOSE, kernel.STEP]


@pytest.mark.gpu
def test_a_cuda_graph_replays_steps():
    games, reference = pair_of(envs.Rules.of("happy_families"), 200, "cuda")
    games.reset(), reference.reset()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        games.step(games.random_actions())
    for _ in range(100):
        graph.replay()
        assert_same(games.last, reference.step(reference.random_actions()))
