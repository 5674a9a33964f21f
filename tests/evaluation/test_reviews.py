import json

import pytest

from parlour import envs, evaluation, policies
from parlour.envs.positions.game_records import stages
from parlour.evaluation import reviews


def finished(game, policy="grandmaster"):
    bot = policies.load(policy, game.rules.game, game.players, seed=0, **game.rules.changed)
    while not game.over:
        game.play(bot.move(game.position(game.seat)))
    return game


def with_a_sure_miss():
    """Grandmasters play, but one that may still win asks the wrong seat for a card just taken."""
    bot = policies.load("grandmaster", "happy_families", families=6)
    for stage in stages(finished(envs.new_game("happy_families", seed=1, families=6))):
        if bot.win_chance(envs.read_position(stage.position(stage.seat))) < 0.2:
            continue
        asks = [event for event in stage.events() if event["type"] == "ask"]
        taken = {ask["card"]: ask["seat"] for ask in asks if ask["given"]}
        for move in stage.legal_moves():
            if taken.get(move["card"], move["target"]) != move["target"]:
                return stage.copy(), move
    raise AssertionError


def test_a_planted_blunder_is_the_only_one_and_unseen_cards_do_not_change_its_verdict():
    game, blunder = with_a_sure_miss()
    index, seat = len(game.moves), game.seat
    twin = envs.read_position(game.position(seat)).sample_deals(1, seed=1).game(0)
    assert twin.position(seat) == game.position(seat)
    assert twin.state().tolist() != game.state().tolist()
    game.play(blunder)
    twin.play(blunder)
    whole, other = evaluation.review(finished(game)), evaluation.review(finished(twin), seat=seat)
    verdict = whole.decisions[index]
    assert [one.move for one in whole.decisions] == game.moves
    assert [one for one in whole.decisions if one.blunder] == [verdict]
    assert (verdict.sure_miss, verdict.remark) == (True, "sure to miss")
    assert verdict.cost > 0
    assert verdict in whole.turning_points
    assert verdict in other.decisions
    assert {one.seat for one in other.decisions} == {seat}


def test_a_move_that_throws_away_a_won_game_of_sevens_costs_all_of_it():
    """Two players know every card, so the playouts are exact."""
    won = finished(envs.new_game("sevens", 2, seed=0, suits=2, ranks=list("456789")))
    for stage in stages(won):
        for move in stage.legal_moves() * (stage.seat in won.winners):
            (game := stage.copy()).play(move)
            if finished(game).winners != won.winners:
                verdict = evaluation.review(game).decisions[len(stage.moves)]
                assert (verdict.blunder, verdict.sure_miss) == (True, False)
                assert verdict.cost > 0.8
                return
    raise AssertionError


@pytest.mark.parametrize("teams", [False, True])
def test_a_seats_swings_lead_to_its_result(teams):
    game = finished(envs.new_game("sept_familles", seed=1, families=4, teams=teams))
    result = evaluation.review(game)
    for seat in range(4):
        own = [one for one in result.decisions if one.seat == seat]
        share = (seat in game.winners) / len(game.winners) * (1 + teams)
        assert own[0].win_chance + sum(one.swing for one in own) == pytest.approx(share)
    largest = sorted(abs(one.swing) for one in result.decisions if not one.forced)[-5:]
    assert sorted(abs(one.swing) for one in result.turning_points) == [
        swing for swing in largest if swing >= 0.1
    ]


def test_a_forfeited_move_is_a_blunder():
    game = envs.new_game("sevens", seed=0, illegal="forfeit", suits=1)
    game.play({"type": "play", "card": "AH"})
    first = evaluation.review(finished(game, "expert"), "expert").decisions[0]
    assert (first.illegal, first.blunder, first.suggested["card"]) == (True, True, "7H")


def test_what_cannot_be_reviewed_is_refused(monkeypatch):
    game = envs.new_game("sevens", seed=0)
    with pytest.raises(envs.ParlourError, match="not over"):
        evaluation.review(game)
    with pytest.raises(envs.ParlourError, match="load_record"):
        evaluation.review("game.json")
    monkeypatch.setattr(reviews, "MOST_DECISIONS", 10)
    with pytest.raises(envs.ParlourError, match="at most 10 decisions"):
        evaluation.review(finished(game, "expert"))


def test_the_command_and_a_notebook_show_a_users_names_as_text(cli):
    game = finished(envs.new_game("happy_families", seed=0, families=["<b>", "[red]", "C"]))
    envs.save_record(game, "game.json")
    assert "[red] from seat" in cli("replay", "game.json", "--review").out
    printed = json.loads(cli("replay", "game.json", "--review", "--policy", "expert", "--json").out)
    assert (printed["policy"], len(printed["decisions"])) == ("expert", len(game.moves))
    assert "need --review" in cli("replay", "game.json", "--json").err
    page = evaluation.review(game)._repr_html_()
    assert "&lt;b&gt; from seat" in page
    assert "<b>" not in page


def test_a_replay_prints_each_event_once(cli):
    game = finished(envs.new_game("sevens", seed=0, suits=1), "expert")
    envs.save_record(game, "game.json")
    printed = cli("replay", "game.json").out
    assert (printed.count("deals."), printed.count(" plays ")) == (1, len(game.moves))
