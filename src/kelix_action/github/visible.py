"""The part of an issue's or a review's Markdown that its reader saw. Hidden text must not reach an agent."""

from __future__ import annotations

import re
import unicodedata

# Where two could start, the earlier wins, as it does when GitHub renders them.
_CODE_OR_HIDDEN = re.compile(
    r"""(?P<fence>^[ ]{0,3}(?P<ticks>`{3,}(?=[^`\n]*$)|~{3,}))(?P<language>[\w+-]{0,20})[^\n]*
        (?P<lines>.*?(?:^[ ]{0,3}(?P=ticks)[`~]*[ ]*$|\Z))
    | (?P<code>\\[\\`<\[!] | (?<!`)(?P<tick>`{1,2})(?!`)(?:(?!<!--)[^\n]){1,1000}?(?<!`)(?P=tick)(?!`))
    | <!--.*?(?:-->|\Z) | <\?.*?(?:\?>|\Z) | <![A-Z\[][^>]*(?:>|\Z)
    | <details(?=[\s>]).*(?:</details>|\Z)
    | </?[A-Z][A-Z0-9-]*(?:\s(?:[^<>"']|"[^"]*"|'[^']*')*+)?/?>
    | ^[ >*+-]{0,20}\[[^\]]{1,1000}\]:[^\n]*(?:\n(?![ ]*$)[^\n]*)*
    | !\[[^\]]{0,5000}\](?:\([^)]{0,5000}\))?
    | \[(?P<label>[^\]\[]{0,1000})\]\([^)]{0,5000}\)
    """,
    re.MULTILINE | re.DOTALL | re.VERBOSE | re.IGNORECASE,
)
_UNSEEN_CATEGORIES = ("Cc", "Cf", "Cs", "Co", "Cn")
_VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def visible_text(body: str) -> str:
    """Without comments, folded sections, HTML tags, images, link targets and characters that draw nothing."""
    text = _CODE_OR_HIDDEN.sub(_shown, body.replace("\r\n", "\n"))
    drawn = (char for char in text if char in "\n\t" or unicodedata.category(char) not in _UNSEEN_CATEGORIES)
    return re.sub(r"\n\s*\n", "\n\n", _VARIATION_SELECTORS.sub("", "".join(drawn))).strip()


def _shown(match: re.Match[str]) -> str:
    if match["fence"]:
        return match["fence"] + match["language"] + match["lines"]
    return match["code"] or visible_text(match["label"] or "")
