"""Registering a user's game, the parts that it may lack, and the checks that users run."""

import os
import re
import subprocess
import sys

import gymnasium
import numpy as np
import own_games
import pytest
from helpers import PARLOUR

from parlour import envs, evaluation, policies
from parlour.envs import kit
from parlour.envs.engine.jit import kernel
from parlour.envs.kit import hooks

LEAK, STALE, UNWRITTEN, LOST_CARD, NAMES_CARD, UNEQUAL = range(1, 7)
SHED = kit.RuleSet("shed", rules=[("bug", "i8")], public=[("extra", "i8")])


@SHED.implements(hooks.note_deal)
def note_deal(public):
    if public.rules.bug != STALE:
        public.extra = 0


@SHED.implements(hooks.legal)
def legal(public, seat, hand):
    return (1 << kit.lowest(hand) if public.rules.bug == UNEQUAL else hand) * (
        public.turn == seat
    ), 1


@SHED.implements(hooks.name_card)
def shed(game, log, block, card):
    public, seat, bug = game.public, game.seat, game.public.rules.bug
    game.hands[seat] ^= 1 << card
    public.down |= (bug != LOST_CARD) << card
    public.sizes[seat] -= 1
    public.extra = kit.lowest(game.hands[seat] | 1 << 12) if bug == LEAK else 1
    kit.log_event(game, log, kit.PASS, seat, kit.NOBODY, card if bug == NAMES_CARD else kit.NO_CARD)
    public.finished = public.scores[seat] = public.sizes[seat] == 0
    game.seat = public.turn = (
        kit.NOBODY if public.finished else kit.seat_after(public.rules, seat, 1)
    )


@SHED.implements(hooks.encode)
def encode(public, seat, hand, offsets, out):
    kit.put_cards(out, offsets.hand, hand, public.rules.cards)
    if public.rules.bug != UNWRITTEN:
        kit.put(out, offsets.extra, public.extra / 12)
    for step in range(public.rules.players):
        size = public.sizes[kit.seat_after(public.rules, seat, step)]
        kit.put(out, kit.seat_block(offsets, step) + offsets.size, size / public.rules.cards)


@SHED.implements(hooks.rate_move)
def rate_move(public, seat, hand, block, card):
    return card


class Shed(kit.GameSpec):
    """Players discard face down, until one has no cards. `bug` turns a mistake on."""

    name, compiled, interchangeable, players = "shed", SHED, True, range(2, 4)

    def __init__(self):
        self.options = {"bug": kit.number("The mistake", 7, 7)}
        self.event_types = {"ask": kit.EventType({kit.PASS: "discard"})}

    def set_up(self, players, options):
        deck = kit.Deck(("Red", "Green", "Blue"), ("1", "2", "3", "4"))
        return kit.Setup(players, options, deck, longest_hand=12, fields=options)

    def parts(self, setup, families, roles):
        return [
            kit.Part("table", "hand", families * roles, "The observer's cards", per="card"),
            kit.Part("table", "extra", 1, "Whether play has begun"),
            kit.Part("seat", "size", 1, "Cards held, as a share of the deck"),
        ]


@pytest.fixture(autouse=True)
def registered():
    with own_games.restored():
        envs.register_game(Shed)
        yield


def test_a_game_with_only_rules_and_an_encoding_plays():
    assert envs.GAMES["shed"] == "Shed"
    game = envs.new_game("Shed", 2, 0, dealer=0)
    game.play(game.legal_moves()[0])
    assert game.render().endswith("Seat 1: ask.")
    env = gymnasium.make("parlour/Shed-v1", players=3)
    assert env.reset(seed=0)[0].shape == (16,)
    with pytest.raises(
        envs.ParlourError, match="players in shed must be a whole number from 2 to 3"
    ):
        envs.new_game("shed")


def test_its_own_expert_makes_the_move_that_it_rates_highest():
    games = envs.batch("shed", 8, 2, seed=0)
    masks = games.reset().action_mask
    actions, _ = policies.load("expert", "shed", 2).choose(games, range(8))
    assert actions.tolist() == [mask.nonzero()[0].max() for mask in masks]
    assert evaluation.evaluate("shed", "random", "expert", 2, deals=5).games == 10


def test_what_needs_a_missing_part_says_so_in_one_line():
    position = envs.new_game("shed", 2).position(0)
    with own_games.registered("tricks"):
        calls = {
            "no `replay_event` hook": lambda: envs.read_position(position),
            "no canonical order": lambda: envs.batch("tricks", 1, canonical=True),
            "no expert": lambda: policies.load("expert", "tricks"),
        }
        for reason, call in calls.items():
            with pytest.raises(envs.ParlourError, match=f"^.*{reason}.*$"):
                call()


def test_its_event_types_do_not_change_those_of_other_games():
    game = envs.new_game("happy_families", seed=0)
    game.play(game.legal_moves()[0])
    assert envs.read_position(game.position(0)).seat == 0
    assert "given" in envs.position_schema()["$defs"]["Ask"]["properties"]
    assert "given" not in envs.position_schema("shed")["$defs"]["Ask"]["properties"]


@pytest.mark.parametrize(
    ("bug", "reason"),
    [
        (LEAK, "the part 'extra' of hand leaks hidden cards"),
        (STALE, "the part 'extra' depends on an earlier game"),
        (UNWRITTEN, "must write all of the part 'extra'"),
        (LOST_CARD, "each card must be in exactly one"),
        (NAMES_CARD, "may leak: its type declares"),
        (UNEQUAL, "`interchangeable` is set, but"),
    ],
)
def test_the_checks_find_a_mistake(bug, reason):
    with pytest.raises(envs.ParlourError, match=reason):
        kit.check_game(Shed, bug=bug)


@kernel
def write_counts(out, counts, length):
    kit.put_counts(out, 1, counts, length, 0.5)


@pytest.mark.parametrize(("size", "length"), [(16, 13), (13, 13), (3, 2), (24, 24)])
def test_counts_are_written_and_nothing_beside_them(size, length):
    out = np.full(length + 10, -1, np.float32)
    write_counts(out, np.arange(size, dtype=np.int8), length)
    assert out.tolist() == [-1, *(np.arange(length) / 2), *[-1] * 9]


def test_the_checks_pass_without_one():
    kit.check_game(Shed)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"name": "sevens"}, "already belongs to the game sevens"),
        ({"title": "7 Familles"}, "already belongs to the game sept_familles"),
        ({"name": "My Game"}, "lower_case_words"),
        ({"env_id": "Mine"}, "must look like"),
        ({"players": range(1, 3)}, "must be a range within"),
        ({"parts": kit.GameSpec.parts}, "needs `parts`"),
        ({"compiled": kit.RuleSet("empty")}, "needs the hook `legal`"),
        ({"event_types": {"a": kit.EventType({kit.PLAY: "a"}, keys=("card?",))}}, "only a DRAW"),
        ({"event_types": {"a": kit.EventType({kit.PLAY: "a"}, keys=("family",))}}, "`family` if"),
        ({"event_types": {"a": kit.EventType({kit.PLAY: "a"}, keys=("suit",))}}, "only have"),
    ],
)
def test_a_bad_spec_is_refused_and_changes_nothing(changes, reason):
    members = {"name": "other", "event_types": Shed().event_types, "__init__": object.__init__}
    before = dict(envs.GAMES), set(gymnasium.registry)
    with pytest.raises(envs.ParlourError, match=reason):
        envs.register_game(type("Other", (Shed,), members | changes))
    assert (envs.GAMES, set(gymnasium.registry)) == before


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        (kit.Part("seat", "hand", 1, ""), "already in use"),
        (kit.Part("table", "kinds", 1, ""), "already in use"),
        (kit.Part("shared", "more", 1, ""), "table or seat"),
        (kit.Part("table", "more", 1, "", "knowledge"), "a tuple of encodings"),
        (kit.Part("table", "more", 3, "", per="card"), "one number for each"),
    ],
)
def test_a_part_that_compiled_code_could_misplace_is_refused(part, reason):
    class Other(Shed):
        name = "other"

        def parts(self, *arguments):
            return [*super().parts(*arguments), part]

    envs.register_game(Other)
    with pytest.raises(envs.ParlourError, match=reason):
        envs.batch("other", 1, 2)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a program that can see Go Fish and some broken plug-ins, as pip would leave them."""
    site = tmp_path_factory.mktemp("site")
    source = (own_games.GO_FISH / "go_fish.py").read_text()
    (site / "go_fish.py").write_text(source.replace("kit.register_game(GoFish)", ""))
    (site / "crash.py").write_text("raise SystemExit('bad\\nline')")
    (site / "thief.py").write_text("from parlour.envs import kit\nkit.RuleSet('asking')")
    (metadata := site / "games-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: games\nVersion: 1\n")
    entries = "crash = crash:X\ngone = gone:X\nthief = thief:X\ngo_fish = go_fish:GoFish"
    (metadata / "entry_points.txt").write_text(f"[parlour.games]\n{entries}\n")

    def run(*arguments):
        settings = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=settings, cwd=site, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("first", ["parlour.envs", "go_fish"])
def test_an_installed_game_loads_whichever_is_imported_first(installed, first):
    program = f"import {first}; from parlour import envs; print(envs.Rules.of('go_fish'))"
    assert installed("-c", program).stdout == "go_fish, 4 players\n"


@pytest.mark.slow
def test_the_command_line_trains_an_installed_game(installed):
    trained = installed(PARLOUR, "train", "go_fish", "--steps", "400000", "--out", "run")
    assert not trained.returncode, trained.stderr
    scored = installed(PARLOUR, "evaluate", "go_fish", "run/policy.onnx", "--deals", "250")
    assert float(re.search(r"against random: ([\d.]+)%", scored.stdout)[1]) > 50


def test_a_broken_plug_in_stops_only_its_own_game(installed):
    program = "from parlour import envs; print(*envs.GAMES); envs.Rules.of('crash')"
    done = installed("-c", program)
    assert done.stdout == "happy_families sept_familles sevens go_fish\n"
    assert done.stderr.count("Warning: the game") == 3
    assert done.stderr.endswith("the game 'crash' failed to load from crash:X: SystemExit: bad\n")
