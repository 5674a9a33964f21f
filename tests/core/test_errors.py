import numpy as np
import pytest

from parlour.core.errors import fold, is_printable, one_of, quote, whole
from parlour.envs import ParlourError


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Pêcheur", "PECHEUR"),
        ("Pe\u0302cheur", "pêcheur"),
        ("\ufeffgrand\u2011père ", "grand pere"),
        ("Ελένη", "ΕΛΕΝΗ"),
        ("ﾊﾟﾝ", "パン"),
        ("♥\ufe0f", "♥"),
    ],
)
def test_one_name_written_two_ways_folds_alike(one, other):
    assert fold(one) == fold(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("パン", "バン"), ("パン", "ハン"), ("कुल", "कल"), ("ข้าว", "ข่าว"), ("мой", "мои")],
)
def test_a_mark_that_makes_another_letter_is_kept(one, other):
    assert fold(one) != fold(other)


def test_joiners_are_printable_and_controls_are_not():
    assert is_printable("👩\u200d🍳")
    assert not any(map(is_printable, ["\x1b[2J", "a\nb", "\u202egnp"]))


def test_a_choice_may_lose_its_spaces_but_an_exact_spelling_wins():
    assert one_of("game", "HappyFamilies", ["sevens", "happy_families"]) == "happy_families"
    assert one_of("name", "A b", ["ab", "a_b"]) == "a_b"


@pytest.mark.parametrize("value", [4, 4.0, np.int8(4), np.uint64(4), np.float32(4)])
def test_a_whole_number_of_any_type_is_an_int(value):
    assert repr(whole("players", value, 2, 8)) == "4"


@pytest.mark.parametrize(
    "value", [4.5, True, np.True_, "4", None, np.nan, np.inf, 1e18, -1, 10**5000], ids=type
)
def test_anything_else_is_refused(value):
    with pytest.raises(ParlourError, match="seed must be a whole number"):
        whole("seed", value, 0, 2**64)


def test_a_quoted_value_is_one_short_line():
    assert quote(np.eye(2)).isprintable()
    assert len(quote("\x1b" * 1000)) == 80
