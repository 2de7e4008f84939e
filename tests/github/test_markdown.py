import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kelix_action.github import markdown

PIECES = [
    *"`*_[]()<>!#|\\&;:-=~ \n/a1",
    *(
        "@octocat",
        "&#64;me",
        "fixes #1",
        "Closes: me/repo#2",
        "<!-- kelix:task id=T1 -->",
        "<img src=x>",
        "```",
    ),
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HARMLESS = {"p", "code", "ul", "ol", "li", "hr", "br"}


def tags(html):
    return set(re.findall(r"<(\w+|!--)", html))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(texts)
def test_text_mentions_nobody_closes_nothing_and_is_no_markup(text):
    for written in (markdown.block(text), markdown.inline(text)):
        html = parser.render(written)
        assert "<!--" not in written
        assert tags(html) <= HARMLESS
        assert not re.search(r"(?<!\w)@\w|(?<![a-z])(fixes|Closes:) \S*#\d", html)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts)
def test_text_stays_in_its_cell_and_its_fence(text):
    for cell in (markdown.inline(text), markdown.code(text)):
        html = parser.render(f"| a | b |\n|---|---|\n| {cell} | end |")
        assert "<td>end</td>" in html
        assert tags(html) <= {"table", "thead", "tbody", "tr", "th", "td", "code"}
    assert parser.render(f"{markdown.fenced(text)}\nend").endswith("</code></pre>\n<p>end</p>\n")


@pytest.mark.parametrize(
    "text", ["add `calc.add(2, 3)` to src/my_calc.py (it returns 5).", "mail a@b.example"]
)
def test_ordinary_text_is_unchanged(text):
    assert markdown.block(text) == markdown.inline(text) == markdown.plain(text) == text


def test_long_text_is_cut_to_the_limit():
    assert len(markdown.plain("@a " * 500)) == markdown.TITLE_LIMIT
