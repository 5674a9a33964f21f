"""Run by `make examples`. Each test talks only to a server that it starts on loopback."""

import json
import runpy
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import prompt_reader
import pytest
import uvicorn
from helpers import ROOT
from openenv.core import GenericEnvClient


@pytest.fixture(autouse=True)
def no_proxy_and_no_real_key(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("OPENAI_API_KEY", "stand-in")


def run(example, monkeypatch, *arguments, name="__main__"):
    monkeypatch.setattr(sys, "argv", [example, *map(str, arguments)])
    return runpy.run_path(f"{ROOT}/examples/{example}.py", run_name=name)


ERROR = {"error": {"message": "out of credit"}}


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], request["model"]))
        message = {"role": "assistant", "content": prompt_reader.reply(request["messages"])}
        usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
        answer = {"choices": [{"index": 0, "message": message}], "usage": usage}
        spent = len(self.server.seen) > self.server.quota
        status, answer = (402, ERROR) if spent else self.server.respond(answer)
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def chat():
    with ThreadingHTTPServer(("127.0.0.1", 0), Completions) as server:
        server.seen, server.quota, server.respond = [], 10**6, lambda answer: (200, answer)
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_behind_a_server_plays_a_match(chat, monkeypatch, capsys):
    score = run("openai_server", monkeypatch, chat.url, "counter", "happy_families", 2)["score"]
    assert (score.policy, score.games, score.illegal) == ("counter", 8, 0)
    assert score.win_rate > 0.5
    assert set(chat.seen) == {("/v1/chat/completions", "Bearer stand-in", "counter")}
    assert f"{100 * len(chat.seen) / 8:,.0f} tokens" in capsys.readouterr().out


@pytest.mark.parametrize(("status", "seconds"), [(200, 0.5), (429, 5)])
def test_a_passing_error_does_not_end_the_match(chat, monkeypatch, status, seconds):
    times = []

    def respond(answer):
        times.append(time.monotonic())
        return (status, ERROR) if times[-1] < times[0] + seconds else (200, answer)

    chat.respond = respond
    score = run("openai_server", monkeypatch, chat.url, "counter", "sevens", 1)["score"]
    assert (score.games, score.illegal) == (4, 0)


def test_content_may_be_a_list_of_parts(chat, monkeypatch):
    def respond(answer):
        message = answer["choices"][0]["message"]
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "I play"}]}
        message["content"] = [thinking, {"type": "text", "text": message["content"]}]
        return 200, answer

    chat.respond = respond
    score = run("openai_server", monkeypatch, chat.url, "counter", "sevens", 1)["score"]
    assert (score.games, score.illegal) == (4, 0)


def test_a_reply_that_was_cut_off_is_not_an_answer(chat, monkeypatch):
    def respond(answer):
        answer["choices"][0]["finish_reason"] = "length"
        return 200, answer

    chat.respond = respond
    score = run("openai_server", monkeypatch, chat.url, "counter", "sevens", 1)["score"]
    assert score.illegal == len(chat.seen) / 3 > 0  # Each move is asked for three times.


def test_when_the_server_fails_the_finished_deals_are_reported(chat, monkeypatch):
    chat.quota = 100  # Enough for the first eight games of Sevens, and not for sixteen.
    with pytest.raises(SystemExit, match=r"(?s)402.*over 8 games"):
        run("openai_server", monkeypatch, chat.url, "counter", "sevens", 50)


@pytest.fixture(params=["happy_families", "sevens"])
def environment(request, monkeypatch):
    app = run("openenv_server", monkeypatch, request.param, name="example")["app"]
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def play(client, seed, reply):
    results = [client.reset(seed=seed)]
    while not results[-1].done:
        results.append(
            client.step({"text": reply([{"content": results[-1].observation["prompt"]}])})
        )
    return results


def test_openenvs_client_plays_whole_games(environment):
    with GenericEnvClient(base_url=environment).sync() as client:
        games = [play(client, seed, prompt_reader.reply) for seed in range(10)]
        assert not any(result.observation["error"] for game in games for result in game)
        assert not any(result.reward for game in games for result in game[:-1])
        assert 0 < sum(game[-1].reward for game in games) < 10
        assert client.state().keys() == {"episode_id", "step_count"}
        assert client.state()["step_count"] == len(games[-1]) - 1
        with pytest.raises(RuntimeError, match="call reset"):
            client.step({"text": "8H"})

        with GenericEnvClient(base_url=environment).sync() as other:
            client.reset(seed=1)
            assert play(other, 0, prompt_reader.reply) == games[0]
            assert client.state()["step_count"] == 0

        _, *fouls = play(client, 0, lambda messages: "Eh?")
        assert all("does not end in a move" in foul.observation["error"] for foul in fouls)
        assert {foul.reward for foul in fouls[:-1]} == {-0.1}
