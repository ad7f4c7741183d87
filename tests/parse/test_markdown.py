import pytest

from trajectories.parse.markdown import sentences, split_code, without_code
from trajectories.parse.topics import title_from


@pytest.mark.parametrize(
    "block",
    [
        "```py\ncode\n```",
        "~~~\ncode\n~~~",
        "````md\n```\ncode\n```\n````",
        "- ```\n  code\n  ```",
        "> ```\n> code\n> ```",
        "```\r\ncode\r\n```",
    ],
)
def test_a_code_block_ends_at_its_own_fence(block):
    text = f"Before\n{block}\nAfter"
    (before, found), last = split_code(text)
    assert (before, found[0], last) == ("Before\n", block, ("\nAfter", None))
    assert without_code(text, "…") == "Before\n…\nAfter"


def test_a_block_that_is_never_closed_takes_the_rest():
    assert without_code("Before\n```\ncode\n~~~\nmore") == "Before\n"


def test_backticks_within_a_line_open_no_block():
    text = "Close it with ``` again.\n```inline```\nAfter"
    assert without_code(text) == text


@pytest.mark.parametrize("underline", ["    ~~~~~~^^^^^", "      ~~~~~~", "~~~~^~"])
def test_the_underline_in_a_pasted_error_opens_no_block(underline):
    paste = f"Traceback (most recent call last):\n    prices[sku]\n{underline}\nKeyError: 'sku'"
    assert without_code(paste) == paste
    assert title_from(paste.replace("\n~", "\n    ~")) == "KeyError: 'sku'"


def test_an_abbreviation_ends_no_sentence():
    assert sentences("Use a queue, e.g. Redis. Why?") == ["Use a queue, e.g. Redis.", "Why?"]
