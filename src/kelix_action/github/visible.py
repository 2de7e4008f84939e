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
    | (?P<fold><details(?=[\s>/])(?:[^<>"']|"[^"]*"|'[^']*')*+) | (?P<unfold></details\s*>)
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
    text, shown, end, folds = body.replace("\r\n", "\n"), [], 0, 0
    for match in _CODE_OR_HIDDEN.finditer(text):
        if not folds:
            shown += [text[end : match.start()], _shown(match)]
        folds = max(0, folds + bool(match["fold"]) - bool(match["unfold"]))
        end = match.end()
    return re.sub(r"\n\s*\n", "\n\n", drawn("".join(shown) + text[end:] * (not folds))).strip()


def drawn(text: str) -> str:
    kept = (char for char in text if char in "\n\t" or unicodedata.category(char) not in _UNSEEN_CATEGORIES)
    return _VARIATION_SELECTORS.sub("", "".join(kept))


def _shown(match: re.Match[str]) -> str:
    if match["fence"]:
        return match["fence"] + match["language"] + match["lines"]
    return match["code"] or visible_text(match["label"] or "")
