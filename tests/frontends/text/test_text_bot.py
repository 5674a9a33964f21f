import json
import threading

import prompt_reader
import pytest
from helpers import after

from parlour import envs, evaluation, policies
from parlour.frontends import TextBot, prompt

SMALL = {"families": 3, "players": 3}
POSITION = envs.new_game("happy_families", seed=0, dealer=3).position(0)


def nonsense(messages):
    return "Purple monkey dishwasher"


def test_a_bad_reply_goes_back_with_the_reason():
    heard, own = [], POSITION["hand"][0]
    replies = iter([None, f"I ask seat 1 for {own}"])

    def reply(messages):
        heard.append(json.loads(json.dumps(messages)))
        messages.pop(0).clear()  # It gets a copy.
        return next(replies, prompt_reader.reply(heard[0]))

    move = TextBot(reply).move(POSITION)
    assert json.dumps({"target": move["target"], "card": move["card"]}) in prompt_reader.reply(
        heard[0]
    )
    assert heard[0] == heard[2][:1] == [{"role": "user", "content": prompt(POSITION)}]
    assert [message["role"] for message in heard[2]] == ["user", "assistant"] * 2 + ["user"]
    assert all(message["content"] for message in heard[2])
    assert f"{own}: it holds that card" in heard[2][-1]["content"]


@pytest.mark.parametrize("retries", [0, 3])
def test_when_the_retries_run_out_it_has_moved_illegally(retries):
    calls = []
    with pytest.raises(envs.IllegalMove, match="does not end in a move"):
        TextBot(lambda messages: calls.append(1) or "Hmm", retries).move(POSITION)
    assert len(calls) == retries + 1


def test_it_is_never_asked_for_a_forced_move():
    asked = []

    def reply(messages):
        asked.append(prompt_reader.listed("You may play one of", messages[0]["content"]))
        return prompt_reader.reply(messages)

    assert evaluation.evaluate("sevens", TextBot(reply), deals=1).illegal == 0
    assert min(map(len, asked)) == 2
    first = envs.new_game("sevens", seed=0)
    assert TextBot(nonsense).move(first.position(first.seat))["card"] == "7H"


@pytest.mark.parametrize("game", envs.GAMES)
def test_nonsense_still_finishes_every_game(game):
    score = evaluation.evaluate(game, TextBot(nonsense, retries=0), deals=1)
    assert (score.games, score.stalled) == (4, 0)
    assert score.illegal >= 4
    with pytest.raises(evaluation.BotFailed, match="does not end in a move"):
        evaluation.evaluate(game, TextBot(nonsense), deals=1, illegal="raise")


def test_a_table_of_nonsense_ends_at_the_stall_limit():
    bot = TextBot(nonsense, retries=0)
    score = evaluation.evaluate("happy_families", bot, bot, deals=1, stall_limit=9, **SMALL)
    assert score.stalled == score.games


def test_a_game_in_which_every_seat_forfeits_stops_asking_the_model():
    lengths = []

    def reply(messages):
        lengths.append(len(messages[0]["content"]))
        return "Eh?"

    bot = TextBot(reply, retries=0, workers=1)
    score = evaluation.evaluate("happy_families", bot, bot, deals=1, stall_limit=200, **SMALL)
    assert score.stalled == score.games == 3
    assert len(lengths) <= 10 * 3 * score.games  # Ten rounds of three seats.
    assert max(lengths) < min(lengths) + 200


def test_calls_overlap_up_to_the_number_of_workers_and_change_no_result():
    together, threads = threading.Barrier(3, timeout=30), set()

    def reply(messages):
        if threading.get_ident() not in threads and len(threads) < 3:
            threads.add(threading.get_ident())
            together.wait()
        assert sum(t.name.startswith(pool_name()) for t in threading.enumerate()) <= 3
        return prompt_reader.reply(messages)

    def pool_name():
        return threading.current_thread().name.rpartition("_")[0] + "_"

    bots = TextBot(reply, workers=3), TextBot(prompt_reader.reply, workers=1)
    side_by_side, one_by_one = (evaluation.evaluate("sevens", bot, deals=2) for bot in bots)
    assert side_by_side == one_by_one


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("failure", [ConnectionError("server gone"), KeyboardInterrupt()])
def test_finished_deals_outlive_a_failure(workers, failure, tmp_path):
    def reply(messages):
        if any((tmp_path / "games").glob("*")):
            raise failure
        return prompt_reader.reply(messages)

    files = {"records": tmp_path / "games", "results": tmp_path / "deals.csv"}
    with pytest.raises((evaluation.BotFailed, KeyboardInterrupt)) as stop:
        evaluation.evaluate("sevens", TextBot(reply, workers=workers), deals=50, **files)
    assert isinstance(failure, KeyboardInterrupt) or "server gone" in str(stop.value)
    assert stop.value.score.games == len([*files["records"].iterdir()]) == 8
    assert len(files["results"].read_text().splitlines()) == 1 + 2


@pytest.mark.parametrize("game", ["happy_families", "sept_familles"])
def test_the_prompt_is_enough_to_count_cards(game):
    bot = TextBot(prompt_reader.reply, workers=1)
    score = evaluation.evaluate(game, bot, against="novice", deals=4)
    assert score.illegal == 0
    assert score.sure_misses < 0.01
    assert score.win_rate > 0.7


def test_in_sevens_the_prompt_is_enough_to_play_as_expert_does():
    expert, bot = policies.load("expert", "sevens"), TextBot(prompt_reader.reply)
    for moves in range(1, 40, 3):
        game = after(moves, "sevens", seed=moves)
        advice = expert.advise(position := game.position(game.seat))
        assert bot.move(position) in [
            m["move"] for m in advice["probabilities"] if m["probability"]
        ]


def test_the_command_line_takes_one_by_name(cli, tmp_path):
    code = "from parlour import frontends\nbot = frontends.TextBot(lambda messages: 'Eh?')"
    (tmp_path / "mumbler.py").write_text(code)
    result = cli("evaluate", "sevens", "mumbler:bot", "--deals", 1, "--json")
    assert json.loads(result.out)["illegal"] > 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(("gpt",), "must be a function"), ((nonsense, -1), "retries"), ((nonsense, 2, 0), "workers")],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(envs.ParlourError, match=words):
        TextBot(*arguments)


def test_a_function_that_returns_no_text_is_a_failure_and_no_foul():
    with pytest.raises(evaluation.BotFailed, match="must return the model's text"):
        evaluation.evaluate("sevens", TextBot(lambda messages: {"content": "8H"}), deals=1)
