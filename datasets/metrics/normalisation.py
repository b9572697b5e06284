"""The form in which VQA's official evaluator compares answers, with each of its quirks."""

import re

from .labels import ARTICLES

_MARKS = frozenset(';/[]"{}()=+\\_-><@`,?!')
_MOST_STOPS = 32  # that it removes: it passes a flag where a count belongs
_NUMBERS = "zero one two three four five six seven eight nine ten"
# Those that it knows. It has none with "I", and neither "she's" nor "let's".
_CONTRACTIONS = """
    ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't
    needn't oughtn't shan't shouldn't wasn't weren't won't wouldn't
    could've might've must've not've should've they've we've what've where've who've would've you've
    he'd how'd it'd somebody'd someone'd something'd there'd they'd where'd who'd you'd
    how'll it'll somebody'll someone'll something'll they'll what'll who'll why'll you'll
    he's how's somebody's someone's that's there's what's when's where's who's why's
    there're they're what're why're you're
    couldn't've hadn't've mightn't've shouldn't've wouldn't've
    he'd've it'd've she'd've somebody'd've someone'd've something'd've there'd've they'd've
    we'd've who'd've you'd've
    ma'am o'clock 'ow's'at 'twas y'all y'all'll y'all'd've
"""
_REWRITTEN = {
    "none": "0",
    **{word: str(n) for n, word in enumerate(_NUMBERS.split())},
    **{
        word[:n] + word[n + 1 :]: word
        for word in _CONTRACTIONS.split()
        for n, letter in enumerate(word)
        if letter == "'"
    },
}


def trimmed(answer: str) -> str:
    """All that it does where the annotators agree."""
    return answer.replace("\n", " ").replace("\t", " ").strip()


def normalised(answer: str) -> str:
    """Without case, punctuation or articles, with numerals up to ten, and with apostrophes."""
    words = _without_punctuation(trimmed(answer)).lower().split()
    return " ".join([_REWRITTEN.get(word, word) for word in words if word not in ARTICLES])


def _without_punctuation(answer: str) -> str:
    """A mark becomes a space, unless it is somewhere beside one or a number has a comma."""
    text = answer
    for mark in _MARKS.intersection(answer):
        dropped = f"{mark} " in answer or f" {mark}" in answer or re.search("[0-9],[0-9]", answer)
        text = text.replace(mark, "" if dropped else " ")
    return re.sub(r"\.(?![0-9])", "", text, count=_MOST_STOPS) if "." in text else text
