import csv
import json

import bots
import numpy as np
import pytest

from parlour import envs, evaluation, policies
from parlour.policies.policy import NO_MOVE
from parlour.policies.seating import Lineup


class Babbling:
    def __init__(self):
        self.moves = 0

    def move(self, position):
        self.moves += 1
        return "nonsense"


class OutOfRange(bots.LowestInBatches):
    def act(self, observations, masks):
        return np.full(len(masks), 10**6)


class Remote(policies.Bot):
    """As a `TextBot` is seated. It never finds a move, and its server fails after a while."""

    is_slow, illegal = True, "forfeit"

    def __init__(self, calls=10**6, error=ConnectionError):
        super().__init__("remote", envs.Rules.of("sevens"))
        self.sizes, self.calls, self.error = [], calls, error

    def choose(self, batch, rows, state=None):
        self.sizes.append(len(rows))
        if len(self.sizes) > self.calls:
            raise self.error
        if self.illegal == "raise":
            raise envs.IllegalMove("nonsense")
        return np.full(len(rows), NO_MOVE), None


@pytest.mark.parametrize("game", envs.GAMES)
def test_every_illegal_move_is_counted_and_every_game_ends(game, tmp_path):
    bot = Babbling()
    score = evaluation.evaluate(game, bot, deals=2, illegal="Forfeit", records=tmp_path)
    assert (score.games, score.illegal, score.sure_misses or 0) == (8, bot.moves, 0)
    assert f"{bot.moves:,} illegal moves" in str(score)
    played = envs.load_record(tmp_path / "deal1-seat2.json")
    fouls = {event["seat"] for event in played.events() if event["type"] == "foul"}
    assert (played.over, fouls) == (True, set() if game == "sevens" else {2})
    with pytest.raises(evaluation.BotFailed, match="moved illegally"):
        evaluation.evaluate(game, bot, deals=2)


@pytest.mark.parametrize("bot", [bots.Cheat, OutOfRange, Remote, "test_forfeits:Remote"])
def test_in_sevens_a_forfeit_plays_the_first_legal_card(bot):
    score = evaluation.evaluate("sevens", bot, "bots:Lowest", deals=3, illegal="forfeit")
    assert (score.win_rate, score.illegal > 100) == (0.25, True)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_opponents_forfeits_are_reported_apart_from_the_policys(tmp_path):
    bot, path = Babbling(), tmp_path / "deals.csv"
    score = evaluation.evaluate("sevens", "expert", bot, 4, 3, illegal="forfeit", results=path)
    assert f"its opponents forfeited {bot.moves:,} illegal moves" in str(score)
    assert (score.illegal, score.opponents_illegal) == (0, bot.moves)
    assert f"<td>{bot.moves:,}</td>" in score._repr_html_()
    counts = [(int(row["illegal"]), int(row["opponents_illegal"])) for row in rows_of(path)]
    assert np.sum(counts, axis=0).tolist() == [0, bot.moves]
    assert all(100 < theirs < bot.moves / 2 for _, theirs in counts)


def test_a_tournaments_csv_has_the_forfeits_of_both_sides(tmp_path):
    results = evaluation.tournament("sevens", ["expert", Remote()], deals=2)
    first, second, third, fourth = rows_of(
        evaluation.write_report(results, tmp_path) / "results.csv"
    )
    assert first["illegal"] == second["opponents_illegal"] == "0"
    assert int(first["opponents_illegal"]) > int(second["illegal"]) > 0
    assert int(third["opponents_illegal"]) == int(fourth["illegal"]) > 0


def test_a_bot_that_forfeits_by_default_is_told_not_to_and_is_left_as_it_was():
    bot = Remote()
    with pytest.raises(evaluation.BotFailed, match="moved illegally"):
        evaluation.evaluate("sevens", bot, deals=1, illegal="raise")
    assert evaluation.evaluate("sevens", bot, deals=1).illegal > 0
    with pytest.raises(evaluation.BotFailed, match="moved illegally") as failure:
        evaluation.evaluate("sevens", bot, bots.Cheat, deals=1)
    assert failure.value.index == 1
    with pytest.raises(envs.ParlourError, match="unknown illegal mode"):
        evaluation.evaluate("sevens", bot, illegal="ignore")


def test_an_opponent_in_an_env_never_forfeits():
    batch = envs.batch("sevens", 2, illegal="forfeit", redeal=False)
    batch.reset()
    with pytest.raises(evaluation.BotFailed, match="no legal move"):
        Lineup(batch, [Remote()], 0).play()


@pytest.mark.parametrize(
    ("error", "raised"), [(ConnectionError, evaluation.BotFailed), (KeyboardInterrupt,) * 2]
)
def test_a_slow_bot_gets_its_games_at_once_and_the_finished_deals_are_kept(error, raised):
    bot = Remote()
    first = evaluation.evaluate("sevens", bot, deals=4)
    assert bot.sizes[:3] == [8, 8, 8]
    with pytest.raises(raised) as stop:
        evaluation.evaluate("sevens", Remote(len(bot.sizes) + 2, error))
    assert stop.value.score == first
    results = evaluation.tournament("sevens", [Remote(len(bot.sizes) + 2, error), "expert"])
    assert (results.alone, results.complete) == ([first], False)


def test_a_tournament_counts_forfeits_and_withdraws_nobody(cli):
    flags = "--deals", 2, "--illegal", "forfeit", "--json"
    results = json.loads(cli("tournament", "sevens", "bots:Cheat", "expert", *flags).out)
    cheat, expert = (entrant["illegal_moves"] for entrant in results["entrants"])
    assert results["complete"]
    assert cheat > results["alone"][0]["illegal"] > expert == 0
