"""Distinguishes an edit of a model's text, such as a redaction, from a replacement.

Message ids cannot: a guardrail may keep the id of the message that it replaces, and a redaction may drop it.
"""

import re
import string
from difflib import SequenceMatcher

PLACEHOLDER = re.compile(r"\[[^\[\]\n]{1,40}\]|<[^<>\n]{1,40}>")
# Thai, Lao, Japanese and Chinese have no spaces, so each character counts as a word.
UNSPACED_SCRIPTS = "\u0e00-\u0eff\u3000-\u9fff"
WORD = re.compile(rf"[{UNSPACED_SCRIPTS}]|[^\s{UNSPACED_SCRIPTS}]+")

MIN_SHARE_OF_EDITED = 1 / 2
# Without this bound, a long original would match the common words of any short replacement.
MIN_SHARE_OF_ORIGINAL = 1 / 4
# Enough for a greeting. A longer prefix means that the text is quoted, for example in an error message.
MAX_PREFIX_WORD_COUNT = 3


def split_words(text: str) -> list[str]:
    words = (word.strip(string.punctuation) for word in WORD.findall(PLACEHOLDER.sub(" ", text).casefold()))
    return [word for word in words if word]


def score_edit(original: str, edited: str) -> float:
    """The share of the words of `edited` that come from `original`, in order, or 0 if `edited` is a replacement."""
    original_words, edited_words = split_words(original), split_words(edited)
    blocks = SequenceMatcher(None, original_words, edited_words, autojunk=False).get_matching_blocks()
    common_count = sum(block.size for block in blocks)
    if not common_count or blocks[0].b - blocks[0].a > MAX_PREFIX_WORD_COUNT:
        return 0
    share = common_count / len(edited_words)
    is_edit = share >= MIN_SHARE_OF_EDITED and common_count >= MIN_SHARE_OF_ORIGINAL * len(original_words)
    return share if is_edit or share == 1 else 0
