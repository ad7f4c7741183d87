import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.sample_stories import HOSTILE, hostile_story
from trajectories import plugins
from trajectories.markdown_text import code, fence, inline, link, paragraphs, quote

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
BITS = [*"\\`*_[]()<>!#@|~&$%=+-:.1a \n\t", "```", "1. ", "http://", "www.", "&amp;", "    ", "é"]
tricky = st.lists(st.sampled_from(BITS), max_size=14).map("".join)
seeded = settings(derandomize=True, max_examples=400, deadline=None, database=None)
LIVE = re.compile(r"@\w|#\d|://|www\.\w")


def tokens(markdown):
    for token in GITHUB.parse(markdown):
        yield from token.children if token.type == "inline" else [token]


def kinds(markdown):
    return {token.type.removesuffix("_open").removesuffix("_close") for token in tokens(markdown)}


def visible(text):
    return re.sub(r"[\s`]", "", text)


def shown(markdown):
    return visible("".join(token.content for token in tokens(markdown)))


def prose(markdown):
    return "\0".join(token.content for token in tokens(markdown) if token.type == "text")


@seeded
@given(tricky)
def test_any_text_renders_as_itself_and_mentions_nobody(text):
    for markdown in (inline(text), paragraphs(text)):
        assert kinds(markdown) <= {"paragraph", "text", "code_inline", "softbreak"}
        assert shown(markdown) == visible(text)
        assert not LIVE.search(prose(markdown))


@seeded
@given(tricky)
def test_text_cannot_leave_its_place(text):
    assert shown(f"# {inline(text)}") == visible(text)
    assert shown(code(text)) == shown(fence(text)) == visible(text)
    assert shown(link(text, "https://a.invalid/(x)")) == visible(text)
    quoted = GITHUB.parse(f"{quote(text)}\n\nafter")
    assert [token.content for token in quoted if token.level <= 1 and token.children] == ["after"]
    lists = {"bullet_list", "ordered_list", "list_item", "fence", "softbreak"}
    assert kinds(quote(text)) <= {"blockquote", "paragraph", "text", "code_inline", *lists}
    assert not LIVE.search(prose(quote(text)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rename max_retry_count (a < b, 2 * 3) in C#.", None),
        ("Run `pytest -k a_b` in C:\\work", None),
        ("Thanks @octocat, see #12.", "Thanks `@octocat`, see `#12`."),
        ("(https://a.invalid/x_y_)", "(`https://a.invalid/x_y_`)"),
    ],
)
def test_ordinary_text_stays_readable_unrendered(text, expected):
    assert inline(text) == (expected or text)


def test_only_web_addresses_become_links():
    assert link("ENG-1", "https://a.invalid/a(b)") == "[ENG-1](https://a.invalid/a%28b%29)"
    assert link("ENG-1", "javascript:alert(1)") == "ENG-1"


@pytest.mark.parametrize("format", ["markdown", "timeline"])
def test_a_hostile_story_makes_the_same_page_as_a_harmless_one(format):
    hostile, harmless = (
        plugins.exporter(format).render(hostile_story(text), None) for text in (HOSTILE, "plain")
    )

    def structure(markdown):
        marks = ("heading_open", "html_block", "html_inline", "link_open", "image", "table_open")
        return [(each.tag, each.content) for each in tokens(markdown) if each.type in marks]

    assert structure(hostile) == structure(harmless)
    assert "\x1b" not in hostile
    assert not LIVE.search(prose(hostile))
    assert "<img src=x onerror=alert(1)>" in prose(hostile)
