"""The last resort, for a simple question about one named object that is wrapped in chatter.

No phrase need fit. Instead every word must be one that its family can have, whatever the order.
"""

import re
from collections.abc import Collection

from ..programs import Program
from ..schema import call
from .lexicon import CHATTER
from .meanings import DIRECTION

_ANYWHERE = CHATTER | {"object", "objects", "it", "s", "of", "in", "is", "any", "and", "from"}
_SIDES = {**DIRECTION, "higher": "above", "lower": "below"}
_WHAT = {"what", "shape", "kind", "either", "among", "5", "6"}
_RANKING = {*_WHAT, "other", "all", "besides", "than", "distance"}
# Each family's own words, and a pattern that it needs.
_ASKS_SHAPE = r"either|(what|it s) (shape|kind)|(shape|kind) of|^(shape|kind)|s (shape|kind)"
_FAMILIES = {
    "shape": (_WHAT, _ASKS_SHAPE),
    "closest": ({*_RANKING, "nearest"}, f"(?=.*nearest).*({_ASKS_SHAPE})"),
    "furthest": ({*_RANKING, "furthest"}, f"(?=.*furthest).*({_ASKS_SHAPE})"),
    "count": (
        {*_WHAT - {"either"}, "count", "same", "all", "inclusive"},
        r"(?=.*count).*((same|it s|s|what) (shape|kind)|(shape|kind) (of|same|named))",
    ),
}
_HALF = {*_SIDES, "half", "middle", "line", "shape", "where", "among", "than", "6"}
# Beside an object, and not in a half of the image; or in a part of a half.
_SIDE = f"({'|'.join(_SIDES)})"
_NOT_A_HALF = (
    rf"\b{_SIDE}( half)?( of| than| from)?( any)? (named|object|shape|it)\b(?! s| half)"
    rf"|in {_SIDE} middle|in middle {_SIDE}"
)


def gist(text: str, colors: Collection[str], shapes: Collection[str]) -> Program | None:
    """Of a text as the lexicon leaves it."""
    if len(named := set(text.split()).intersection(colors)) != 1:
        return None
    one = call("find", *named)
    shape = f"(?:{'|'.join(map(re.escape, shapes))})"
    text = " ".join(
        "named" if word in named else word for word in text.split() if word not in CHATTER
    )
    text = re.sub(rf"\b{shape}(?: \w+)? or (?:\w+ ){{0,3}}?{shape}\b", "either", text)
    words = set(text.split()) - _ANYWHERE - {"named"}

    if len(ways := {_SIDES[word] for word in words & _SIDES.keys()}) == 1:
        plain = words <= _HALF and not re.search(_NOT_A_HALF, text)
        return call("in_half", *ways, one) if plain else None
    for family, (own, needed) in _FAMILIES.items():
        if words <= own and re.search(needed, text):
            if family == "count":
                return call("count", call("same_shape", one))
            return call("shape", one if family == "shape" else call(family, one))
    return None
