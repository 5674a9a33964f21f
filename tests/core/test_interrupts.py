import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from parlour.core.interrupts import ctrl_c_held


@pytest.fixture(autouse=True)
def usual_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def press(times, survived):
    with ctrl_c_held():
        for number in range(times):
            signal.raise_signal(signal.SIGINT)
            survived.append(number)
    return survived


@pytest.mark.parametrize("times", [1, 2])
def test_only_the_first_ctrl_c_waits_for_the_block(times):
    with pytest.raises(KeyboardInterrupt):
        press(times, survived := [])
    assert survived == [0]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_programs_own_handler_stays():
    calls = []
    signal.signal(signal.SIGINT, lambda *_: calls.append(1))
    assert press(2, []) == [0, 1] and calls == [1, 1]


def test_it_works_outside_the_main_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(press, 0, []).result() == []
