import pytest
from helpers import SAMPLES, walk

from parlour import envs, policies
from parlour.policies.search import SearchBot

SAMPLE = SAMPLES / "policy_v1.onnx"


@pytest.mark.parametrize("game", envs.GAMES)
def test_a_seed_fixes_the_move_of_search_which_sometimes_overrules_its_policy(game):
    # The Sevens champion is overruled too seldom for a quick test.
    champion, overruled = policies.load(SAMPLE if game == "sevens" else "champion", game), 0
    search, again = (SearchBot(champion, seed=1, playouts=400) for _ in range(2))
    for seed in range(40):
        for played in walk(search.rules, seed, champion):
            if not played.over and played.seat == 0:
                position = played.position(0)
                if (move := search.move(position)) != champion.move(position):
                    assert move == again.move(position)
                    assert move in played.legal_moves()
                    overruled += 1
        if overruled:
            return
    pytest.fail("search never differed from the champion")
