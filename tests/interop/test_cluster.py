"""Two Ray nodes on loopback. Run by `make interop`."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from helpers import SAMPLES

from parlour import envs, evaluation, policies, training
from parlour.evaluation import cluster
from parlour.evaluation.ray_loopback import loopback_only
from parlour.training import jobs


@pytest.fixture(scope="module")
def address():
    with loopback_only():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
        nodes = Cluster(
            initialize_head=True, head_node_args=node | {"include_dashboard": False, "num_gpus": 0}
        )
        try:
            nodes.add_node(**node, num_gpus=1)  # Ray takes our word for it.
            nodes.wait_for_nodes()
            yield nodes.address
        finally:
            nodes.shutdown()


def test_results_equal_a_local_run_though_a_worker_is_killed(address, tmp_path):
    driver = os.getpid()

    class Doomed:
        """Notes where each piece starts, and kills the worker in the middle of the third."""

        encoding, moves = "hand", 0

        def act(self, observations, masks):
            self.moves += 1
            if os.getpid() != driver and self.moves == 5:
                import ray

                with (tmp_path / "pieces").open("a") as log:
                    print(ray.get_runtime_context().get_node_id(), file=log)
                if len((tmp_path / "pieces").read_text().split()) >= 3:
                    with contextlib.suppress(FileExistsError):  # Both workers may get here at once.
                        (tmp_path / "killed").touch(exist_ok=False)
                        os.kill(os.getpid(), signal.SIGKILL)
            return masks.argmax(1)

    spread = evaluation.evaluate("sevens", Doomed(), "expert", deals=6000, ray=address)
    assert spread == evaluation.evaluate("sevens", Doomed(), "expert", deals=6000)
    nodes = (tmp_path / "pieces").read_text().split()
    assert (tmp_path / "killed").exists()
    assert len(nodes) == 12 + 1
    assert len(set(nodes)) == 2


def test_a_tournament_equals_a_local_one_and_its_files_travel(address, tmp_path):
    bot = policies.load(shutil.copy(SAMPLES / "policy_v1.onnx", tmp_path / "gone.onnx"))
    (tmp_path / "gone.onnx").unlink()
    spread, local = (
        evaluation.tournament("sevens", [bot, "expert"], deals=700, ray=ray)
        for ray in (address, None)
    )
    assert (spread.alone, spread.split, spread.differences) == (
        local.alone,
        local.split,
        local.differences,
    )
    assert [entrant.rating for entrant in spread.entrants] == [
        entrant.rating for entrant in local.entrants
    ]


def test_seeds_train_side_by_side_as_they_do_one_after_another(address, tmp_path):
    settings = {
        "steps": 5000,
        "games": 64,
        "threads": 1,
        "checks": 1,
        "init": SAMPLES / "policy_v1.onnx",
    }
    (spread,) = training.sweep(
        "sevens", seeds=[1, 2], out=tmp_path / "ray", ray=address, **settings
    )
    (local,) = training.sweep("sevens", seeds=[2], out=tmp_path / "local", **settings)
    assert spread.win_rates[1:] == local.win_rates
    assert (tmp_path / "ray" / "curve.png").exists()


def test_a_bot_may_write_to_its_own_arrays_and_its_failure_comes_back(address):
    class Tallying:
        encoding = "hand"

        def __init__(self):
            self.tally = np.zeros(100_000)

        def act(self, observations, masks):
            self.tally += 1
            return masks.argmax(1) if self.tally[0] < 3 else masks.argmin(1)

    with pytest.raises(evaluation.BotFailed, match="'Tallying' moved illegally"):
        evaluation.evaluate("sevens", Tallying, deals=2, ray=address)


def test_training_on_cuda_asks_for_a_gpu(address, tmp_path, monkeypatch):
    def report(*_arguments):
        import ray

        raise envs.ParlourError(f"{len(ray.get_gpu_ids())} GPU")

    monkeypatch.setattr(jobs, "run_apart", report)
    for device, given in (("cuda", "1 GPU"), ("cpu", "0 GPU")):
        with pytest.raises(envs.ParlourError, match=given):
            training.sweep("sevens", out=tmp_path / device, ray=address, device=device)
    with cluster.runner(address, gpus=2) as run, pytest.raises(envs.ParlourError, match="no node"):
        list(run([int]))


@pytest.mark.parametrize(
    ("setting", "value", "reason"),
    [
        ("parlour.evaluation.cluster.__version__", "9.9", "a node has Parlour .* this machine 9.9"),
        ("ray.__version__", "9.9", "cannot use Ray.*Ray: 9.9"),
    ],
)
def test_a_node_on_another_version_is_named(address, monkeypatch, setting, value, reason):
    monkeypatch.setattr(setting, value)
    with pytest.raises(envs.ParlourError, match=reason):
        evaluation.evaluate("sevens", "expert", deals=2, ray=address)


def test_the_loopback_setting_ends_with_its_block():
    """In a new process, since Ray reads the setting when it is first imported."""
    program = """
from parlour.evaluation.ray_loopback import loopback_only
with loopback_only():
    from ray._private import ray_constants
    assert not ray_constants.ENABLE_RAY_CLUSTER
assert ray_constants.ENABLE_RAY_CLUSTER
"""
    ours = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
    assert subprocess.run([sys.executable, "-c", program], env=os.environ | ours).returncode == 0


def test_a_populations_members_train_on_the_cluster_as_they_do_here(address, tmp_path):
    settings = {"games": 64, "steps": 4096, "threads": 1, "checks": 1, "check_deals": 1}
    settings |= {"population": {"seeds": 2, "exploiters": 1}, "quiet": True}
    there = training.train("sevens", out=tmp_path / "there", ray=address, **settings)
    here = training.train("sevens", out=tmp_path / "here", **settings)
    assert there.policy.read_bytes() == here.policy.read_bytes()
    assert len(list(tmp_path.glob("there/population/*/policy.onnx"))) == 3
