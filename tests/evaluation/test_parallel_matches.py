"""Matches give the same results in any number of threads or processes, and stop cleanly."""

import dataclasses
import os
import signal
import subprocess
import sys
import threading
import time

import bots
import psutil
import pytest
from helpers import PARLOUR, SAMPLES

from parlour import envs, evaluation, policies
from parlour.core import workers
from parlour.evaluation import matches
from parlour.frontends import TextBot


@pytest.fixture
def places(monkeypatch):
    """Pretends that there are three cores, and notes the thread of each piece played here."""
    threads, play = [], matches.Piece.__call__
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 3)

    def noted(piece):
        threads.append(threading.current_thread())
        return play(piece)

    monkeypatch.setattr(matches.Piece, "__call__", noted)
    return threads


def timeless(results):
    entrants = [dataclasses.replace(entrant, seconds=0) for entrant in results.entrants]
    return dataclasses.replace(results, entrants=entrants)


def test_threads_change_no_result_and_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(matches, "DEALS_A_PIECE", 2)
    pool = envs.Pool(["random", "easy", SAMPLES / "policy_v1.onnx"])

    def results(count):
        folder = tmp_path / str(count)
        files = {"results": folder / "deals.csv", "records": folder}
        return (
            evaluation.evaluate("sevens", "novice", pool, deals=27, workers=count, **files),
            {path.name: path.read_bytes() for path in folder.iterdir()},
            timeless(evaluation.tournament("sevens", [*pool.members], deals=7, workers=count)),
            evaluation.run_suite("sevens", "random", deals=5, workers=count),
        )

    assert results(3) == results(1)


@pytest.mark.parametrize("game", ["happy_families", "sevens"])
@pytest.mark.parametrize("names", [("random", "novice"), ("easy", "random")])
def test_the_compiled_loop_plays_as_the_python_loop_does(game, names):
    seated = [policies.load(name, game) for name in names]
    match = seated[0].rules, seated, [0, 1, 1, 1], envs.held_out_deals(0, 20)
    compiled, python = (
        matches.Piece(*match, scored=2, timed=timed)()[0] for timed in (False, True)
    )
    assert (compiled.seconds.any(), python.seconds.all()) == (False, True)
    assert python.sure_misses.all() == (game == "happy_families")
    for name in ("shares", "stalls", "moves", "fouls", "sure_misses"):
        assert (getattr(compiled, name) == getattr(python, name)).all()


def test_a_bot_on_both_sides_scores_what_it_did_in_release_0_3():
    bot = policies.load("random", "sevens")
    score = evaluation.evaluate("sevens", bot, bot, deals=1100, workers=2)
    assert score.win_rate == pytest.approx(0.2654545, abs=1e-6)


def test_by_default_only_large_jobs_of_our_own_bots_leave_the_callers_thread(places):
    evaluation.evaluate("sevens", "expert", deals=500)
    evaluation.run_suite("sevens", "expert", deals=2)
    evaluation.evaluate("sevens", bots.LowestInBatches(), deals=501)
    evaluation.evaluate("sevens", "expert", TextBot(lambda _: "", 0), deals=3, suits=1)
    assert set(places) == {threading.current_thread()}
    places.clear()
    evaluation.evaluate("sevens", "expert", deals=501)
    assert len(places) == 2
    assert threading.current_thread() not in places


def test_by_default_a_large_job_of_a_python_bot_of_ours_uses_processes(places, monkeypatch):
    monkeypatch.setattr(matches, "runner", lambda ray, workers=1: workers)
    rules = envs.Rules.of("sevens")
    seated = [policies.load(name, "sevens") for name in ("search", "expert")]
    for deals, count in ((10, 1), (1000, 3)):
        match = matches.Match(rules, seated, [0, 1, 1, 1], envs.held_out_deals(0, deals))
        assert matches.runner_for([match] * 4, None, None) == count


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="there is no affinity here")
def test_the_default_respects_affinity(monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, [min(cores)])
        assert workers.worker_count(None) == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_an_interruption_stops_a_piece_in_a_thread_at_its_next_move():
    bot = policies.load("expert", "sevens")
    piece = matches.Piece(bot.rules, [bot], [0] * 4, envs.held_out_deals(0, 1))
    started, before = threading.Event(), set(threading.enumerate())

    def interrupt():
        started.wait()
        raise KeyboardInterrupt

    def play_forever():
        started.set()
        while True:
            piece()

    with pytest.raises(KeyboardInterrupt), workers.in_threads(2) as run:
        list(run([interrupt, play_forever]))
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"workers": 0}, "workers must be"), ({"workers": 2, "ray": "local"}, "either")],
)
def test_bad_settings_are_refused(settings, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        evaluation.evaluate("sevens", "expert", deals=1, **settings)


def test_a_bot_that_cannot_be_copied_is_refused_clearly():
    bot = bots.LowestInBatches()
    bot.lock = threading.Lock()
    with pytest.raises(envs.ParlourError, match=r"cannot be copied.*one worker"):
        evaluation.evaluate("sevens", bot, deals=501, workers=2)


UNGUARDED_SCRIPT = """
import os
from parlour import evaluation

print("the script starts")
caller = os.getpid()

class Mine:
    encoding = "hand"

    def act(self, observations, masks):
        assert (os.getpid() != caller) == (workers > 1)
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
        return masks.argmax(1)

scores = []
for workers in (1, 2):
    scores.append(evaluation.evaluate("sevens", Mine(), deals=1001, workers=workers))
print(scores[0] == scores[1])
"""


def test_a_script_with_no_main_guard_can_use_processes(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed.splitlines() == ["the script starts", "True"]


def test_a_tournament_keeps_its_finished_matches_when_a_worker_dies(monkeypatch):
    play, turns = matches.Piece.__call__, iter(range(99))

    def dying(piece):
        if next(turns):
            raise workers.WorkerDied("a worker process died")
        return play(piece)

    monkeypatch.setattr(matches.Piece, "__call__", dying)
    results = evaluation.tournament("sevens", ["expert", "random"], deals=2)
    assert (results.complete, len(results.alone)) == (False, 1)
    assert "a worker process died" in results._repr_html_()


HANGING_BOT = """
import os, pathlib, time

class Bot:
    encoding, large = "hand", False

    def act(self, observations, masks):
        self.large |= len(masks) > 4
        if not self.large:  # The second piece, which has one deal.
            pathlib.Path(f"{os.getpid()}.pid").touch()
            time.sleep(600)
        return masks.argmax(1)
"""


@pytest.mark.parametrize(
    "ending", ["ctrl-c", "dead worker", pytest.param("dead parent", marks=pytest.mark.slow)]
)
def test_a_stopped_command_keeps_its_finished_deals_and_leaves_no_process(tmp_path, ending):
    (tmp_path / "hanging.py").write_text(HANGING_BOT)
    arguments = "evaluate", "sevens", "hanging:Bot", "--deals=501", "--workers=2", "--records=games"
    pipes = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([PARLOUR, *arguments], cwd=tmp_path, **pipes) as command:
        while command.poll() is None and not (
            [*tmp_path.glob("*.pid")] and (tmp_path / "games/deal499-seat3.json").exists()
        ):
            time.sleep(0.1)
        time.sleep(0.3)
        children = psutil.Process(command.pid).children(recursive=True)
        if ending == "ctrl-c":
            os.killpg(command.pid, signal.SIGINT)  # As a terminal does.
        elif ending == "dead worker":
            os.kill(int(next(tmp_path.glob("*.pid")).stem), signal.SIGKILL)
        else:
            command.kill()
        errors = command.communicate(timeout=60)[1]  # It ends when no process holds the pipe.
    assert len(children) >= 2
    if ending != "dead parent":
        assert command.returncode == (130 if ending == "ctrl-c" else 2)
        assert "the 500 deals that were finished" in errors
        assert ("worker process died" in errors) == (ending == "dead worker")
        assert "Traceback" not in errors
