"""Independent runs use several cores, and one run uses only the threads that help."""

import sys

import pytest
import torch
from small_runs import TINY, assert_same_weights, resume, train

from parlour import envs, training
from parlour.training import resources
from parlour.training.layers import asked_settings, with_defaults


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(resources, "worker_count", lambda workers: workers or 8)
    monkeypatch.setattr(resources, "free_memory", lambda: 100e9)


def recipe_of(**settings):
    return with_defaults(asked_settings("sevens", None, settings))


@pytest.mark.parametrize(
    ("settings", "workers", "expected"),
    [
        ({"steps": 10**7}, None, 8),
        ({"minutes": 5}, None, 4),
        ({"minutes": 5, "threads": 1}, None, 8),
        ({"minutes": 5}, 6, 6),
        ({"minutes": 5}, 50, 10),
        ({"steps": 300_000}, None, 1),
        ({"steps": 300_000, "network": "gru"}, None, 8),
        ({"device": "cuda"}, None, 1),
        ({"network": "mine:net"}, None, 1),
        ({"opponents": {object(): 1}}, None, 1),
        ({"opponents": {object(): 1}}, 3, 3),
    ],
)
def test_how_many_runs_start_at_once(eight_cores, settings, workers, expected):
    assert resources.runs_at_once([recipe_of(**settings)] * 10, workers) == expected


def test_no_more_runs_start_than_memory_allows(eight_cores, monkeypatch):
    monkeypatch.setattr(resources, "free_memory", lambda: 6e9)
    assert resources.runs_at_once([recipe_of()] * 10, 8) == 3


def test_only_a_large_network_gets_more_than_two_threads(eight_cores):
    recipe = recipe_of(threads=16)
    assert resources.useful_threads(recipe, torch.nn.Linear(100, 100)) == 2
    assert resources.useful_threads(recipe, torch.nn.Linear(1000, 1000)) == 8


def test_a_run_says_that_it_uses_fewer_threads_and_resumes_with_the_same_call(tmp_path, capsys):
    settings = TINY | {"threads": 16, "init": "a", "stages": {"a": TINY | {"threads": 16}}}
    done = training.train("sevens", out=tmp_path / "many", **settings)
    assert "threads is reduced from 16" in capsys.readouterr().err
    assert done.recipe["threads"] == done.recipe["stages"]["a"]["threads"] == 2
    assert resume(tmp_path / "many", **settings | {"steps": 2000}).steps >= 2000


def test_a_population_is_the_same_for_any_number_of_workers(tmp_path):
    for workers in (1, 2):
        train(tmp_path / str(workers), population={"seeds": 2}, workers=workers)
    for part in ("", "population/seed1", "population/seed2"):
        assert_same_weights(tmp_path / "1" / part, tmp_path / "2" / part)


@pytest.mark.slow
def test_a_sweep_of_an_imported_module_is_the_same_for_any_number_of_workers(tmp_path, monkeypatch):
    width = envs.layout_of(envs.Rules.of("sevens"), "hand").width
    (tmp_path / "swept.py").write_text(f"import torch\nnet = torch.nn.Linear({width}, 52)")
    monkeypatch.syspath_prepend(tmp_path)
    settings = TINY | {"network": "swept:net", "encoding": "hand", "seeds": [1, 2]}
    one, two = (
        training.sweep("sevens", out=tmp_path / str(n), workers=n, **settings)[0] for n in (1, 2)
    )
    del sys.modules["swept"]
    assert one.win_rates == two.win_rates
    assert_same_weights(tmp_path / "1/default-seed2", tmp_path / "2/default-seed2")


@pytest.mark.parametrize(
    ("more", "reason"),
    [({"workers": 0}, "workers must be"), ({"workers": 2, "ray": "local"}, "either")],
)
def test_a_faulty_number_of_workers_is_refused(tmp_path, more, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        training.sweep("sevens", out=tmp_path / "run", **more)
    assert not (tmp_path / "run").exists()
