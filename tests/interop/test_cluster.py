"""Two Ray nodes on loopback. Run by `make interop`."""

import os
import shutil
import signal

import pytest
from helpers import SAMPLES

from parlour import evaluation, policies, training
from parlour.evaluation.cluster import loopback_only


@pytest.fixture(scope="module")
def address():
    with loopback_only():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        try:
            cluster.add_node(**node)
            cluster.wait_for_nodes()
            yield cluster.address
        finally:
            cluster.shutdown()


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
                if (
                    len((tmp_path / "pieces").read_text().split()) >= 3
                    and not (tmp_path / "killed").exists()
                ):
                    (tmp_path / "killed").touch()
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
