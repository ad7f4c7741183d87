import pytest

from trajectories.times import from_stamp

MARCH = 1_772_323_200_000


@pytest.mark.parametrize(
    "stamp",
    [
        *("2026-03-01T00:00:00.000Z", " 2026-03-01t01:00:00+01:00 ", "2026-03-01", "2026-03"),
        *("2026-02-28T24:00:00", MARCH, MARCH / 1000, str(MARCH)),
    ],
)
def test_each_form_of_a_timestamp_gives_the_same_time(stamp):
    assert from_stamp(stamp) == MARCH


@pytest.mark.parametrize("stamp", [None, "", "soon", True, -5, 1e30, float("nan"), [MARCH], "1.2."])
def test_an_implausible_timestamp_is_zero(stamp):
    assert from_stamp(stamp) == 0
