"""The one table of everyday words. It boils a text down to the few that the rules use."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ..grammar import tokenize

# Each word of the rules, and others that say the same.
_SYNONYMS = {
    "what": "which whats",
    "where": "wheres",
    "count": "number tally quantity amount occurrences instances frequency",
    "color": "colour colors colours hue",
    "kind": "type sort form outline geometry silhouette contour category class variety types kinds",
    "object": """thing item one figure element blob piece entity marker symbol icon token patch
        mark block member whatever whichever neighbor neighbour""",
    "objects": """things items ones figures elements blobs pieces entities markers symbols icons
        tokens shapes forms members blocks them they these those""",
    "square": "rectangle rectangular box boxy squarish",
    "squares": "rectangles boxes",
    "circle": "circular round rounded disc disk dot ball",
    "circles": "discs disks dots balls",
    "unseen": """purple pink black brown violet cyan magenta triangle triangles triangular star
        stars hexagon hexagons pentagon pentagons diamond diamonds""",
    "left": "lefthand west western",
    "right": "righthand east eastern",
    "top": "upper north northern",
    "bottom": "south southern",
    "above": "over",
    "below": "beneath under underneath",
    "highest": "topmost uppermost",
    "lowest": "bottommost lowermost",
    "half": "side part portion section",
    "edge": "border margin",
    "corner": "quadrant quarter",
    "middle": """centre center midline midpoint centreline centerline halfway central mid midway
        equator""",
    "near": "close nearby beside adjacent",
    "nearer": "closer",
    "nearest": "closest",
    "further": "farther",
    "furthest": "farthest remotest",
    "touching": "touch touches overlapping overlap overlaps",
    "directly": "immediately straight",
    "same": """share shares sharing shared match matches matching identical alike identically equal
        equals""",
    "different": "differ differs differently unlike",
    "other": "others another remaining else",
    "besides": "except excluding ignoring without",
    "among": "amongst",
    "any": "a an some",
    "all": "every each",
    "no": "none",
    "fewer": "less",
    "most": "majority",
    "mostly": "mainly",
    "exactly": "only",
    "and": "but",
    "in": "on at into inside within",
    "of": "to as with for",
    "it": "itself",
    "is": "whether if",
    **{"0": "zero", "2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "7": "seven"},
}

# Words that cannot change which question is asked. A word that is listed nowhere is declined.
_IDLE = """
    the this that i d m ll ve re me my we us you your here be been being am are was were do does did
    has have had having can could would will shall should may might so then also just now when while
    who whose own such either please kindly thanks thank hi hello hey ok okay quick quickly question
    query answer reply respond curious tell say state report give name identify determine find found
    locate spot look looks looking see seen check verify confirm decide judge know let want wanted
    need wonder wondering think thinking guess describe classify specify indicate provide return
    output show shows shown compute calculate measure take taking consider considering given pick
    choose select focus focusing inspect examine observe notice help able happen happens interested
    get call called sit sits sitting lie lies lying located situated positioned placed put drawn
    appear appears appearing fall falls occupy occupies reside resides rests resting stand stands
    belong belongs contain contains containing include includes hold holds depicted displayed
    pictured present visible exist exists occur occurs come comes seem seems resemble resembles
    somewhere anywhere hand colored coloured painted shaded filled tinted geometric geometrical
    geometrically basic away off apart proximity spatially physically overall altogether total
    actually really indeed currently particular true correct case fact got possess possesses feature
    features tucked well too occupied simply maybe perhaps specifically up down out there times
    shaped way neighboring neighbouring still toward towards
"""
_IMAGE = (
    "(?:whole |entire )?(?:image|picture|scene|frame|canvas|screen|photo|pic|drawing|view|display"
    "|panel|diagram|illustration|layout)"
)
_SIDE = "(?:left|right|top|bottom|upper|lower)"
_START = "(?:^|(?<=, ))"  # of a clause
_DISTANCE = r"(?:\w+ )?(?:distance|gap|separation)"
_LEAST = "(?:smallest|shortest|least|minimum|minimal)"
_MOST = "(?:largest|greatest|longest|biggest|maximum|maximal)"
_FAR = "(?:far|further|furthest|farther|farthest)"
_COLOR = "colou?r"

# Set phrases and what takes their place: in this order, and before the tables above. Every
# punctuation mark has become a comma, and one ends the text.
_FRAMES = {
    "the|please": "",
    "(?:am i|would i be) (?:right|correct)|is it (?:true|correct|case|fair to say)": "whether",
    "(?:,|is that|isn t that) (?:right|correct) ,$|, (?:isn|aren|doesn) t (?:it|they|there)": ",",
    "(?:yes|true) (?:or |, )?(?:no|false)|or not(?= ,)|in (?:one|a) word|in thinking": "",
    "^(?:would|do|will) (?:you|i|we) (?:see|find|spot)": "whether",
    "(?:can|could|would|do|did|will) (?:you|i|we)|(?<=if )you": "",
    "(?:d|would|looks?|looking) like|(?<=or )like": "",
    f"(?:(?:in|of|on|within|from|at) )?(?:this |that )?{_IMAGE}(?: s)?": "",
    "in (?:total|this one)|(?:in|of) all(?= ,)|(?<=have )in common": "",
    f"(?:ignoring|regardless of|apart from|other than) {_COLOR}": "",
    "in terms of (?:vertical|horizontal) position|(?:vertical|horizontal)ly(?= ,$)": "",
    "(?:is|are|does|do)n t": "are not",
    "(that|there|where|it|who|which) s": r"\1 is",
    f"(what (?:shape|{_COLOR})) s": r"\1",
    f"{_START}(?:name|identify|find|pick|point out|show me)(?=[^,]* ,$)"
    "(?!.* (?:and|whether|if|what|which|how|number|count) )": "what",
    "and (?=say|tell|count|check|give)": ",",
    "if (?:remove|take away|ignore|exclude)(.*?)(?:are left|remain)? ,$": r"besides \1 ,",
    r"there is (?:one|a) (?=\w+ object(?: \w+)? ,.)": "",
    r"one of (?:objects|shapes) is (\w+) ,": r"\1 ,",
    "(?:all )?alone|all by itself|one of those|whichever (?=object|thing|item|one|shape)": "",
}
_VIEWPOINTS = {
    "(?:(?:going|reading|moving|counting|ordered|sorted) (?:from )?|from )"
    f"({_SIDE}) (?:to {_SIDE}|up|down)": r"from \1",
    "(?:starting|measuring|if measure|seen|looking|counting) (?:from|at)": "from",
    "(?:relative|compared|in relation|with respect) (?:to|with)": "from",
    r"(?<!what is )(?:cent(?:re|er)|location|position) of "
    r"(?=\w+ (?:object|item|thing|one|shape))": "",
    "(?:to |on )?its (left|right)": r"\1 of it",
    "each other|one another": "mutually",
}
_QUANTITIES = {
    "count (?:how many|number of)|number of (?:occurrences|instances)|a (?:count|tally)": "count",
    "(?<=[sk] )count(?= ,$)": "",
    "(?:and )?(?:including|counting) (?:it|itself|that one)(?: too| as well)?": "",
    "(?:it|itself|that one) included|inclusive": "",
    "(?:some|any)thing other than|non": "not",
    "(?<!st )(?<!er )(?<!far )(?:apart|aside) from": "besides",
    "other than|not (?:counting|including)|except for": "besides",
    f"{_START}of|out of|{_START}between(?=[^,]* , (?:which|what))": "among",
    "every(?:thing| one)": "all objects",
    "(?:any|some)thing": "any object",
    "nothing": "no object",
    "neither (.*?) nor": r"not \1 and not",
    "how (?:many|often|frequently)": "count",
    "(exactly|only|just|than|least|most|there) one(?! (?:that|on|in|at|is))": r"\1 1",
    "at (least|most)": r"at\1",
    "(?:exactly )?as many|(?:same|equal) (?:number|amount)s?": "asmany",
    "odd one out(?: by shape| in shape)?": "oddest",
    "(?:more|most) (?:common|frequent|numerous|often)|more times": "commonest",
    "(?:less|least) (?:common|frequent|numerous|often)|fewe(?:r|st) times|rarer": "rarest",
}
_ATTRIBUTES = {
    "(?:kind|type|sort)s? of (?:shape|figure|object|thing)s?|shaped like(?= ,)": "kind",
    "shaped like|same shape as": "same kind of",
    "(?:of |with |have |has )?that shape": "same kind of it",
    f"whose {_COLOR} is": "",
    "(?:in|by) shape": "kind",
    f"(?:in|by) {_COLOR}": "color",
    "its": "it s",
}
_PLACES = {
    "(left|right|top|bottom|upper) most": r"\1most",
    f"{_LEAST} {_DISTANCE}|least (?:far|distant|remote)|in closest proximity": "nearest",
    f"{_MOST} {_DISTANCE}|most (?:far|distant|remote|removed)": "furthest",
    f"distance (.*) is {_LEAST}": r"nearest \1",
    f"distance (.*) is {_MOST}": r"furthest \1",
    "(nearest|nearer)(?: away)? from": r"\1 of",
    f"({_FAR})(?: away| apart)? (?:to|of)(?! {_SIDE})": r"\1 from",
    f"({_SIDE}) (?:region|area|zone)": r"\1 half",
    "next to": "near",
    "(?:right|just) (?=above|below|under|beneath|underneath|on top)": "directly",
    "just (?=(?:to )?(?:left|right))": "directly",
    "(?<!on )(?<!to )right (?=near|beside|in (?:middle|cent)|at (?:top|bottom))": "",
    "(?:vertical |horizontal )?(?:cent(?:re|er)|mid(?:dle)?|halfway) ?line": "middle",
    "in between": "between",
    "over (?=(?:on|in|at|to|there) )": "",
    "on top of": "above",
    "(?:further|farther|more) up": "higher",
    "(?:further|farther|more) down": "lower",
    "(?:furthest|farthest) up": "highest",
    "(?:furthest|farthest) down": "lowest",
    "up top|(?<!er )(?<!st )(?:high up|up high)": "in top",
    "(?<!er )(?<!st )(?:low down|down low)": "in bottom",
    f"(?:to|towards?) (?=(?:far |very )?{_SIDE})": "in",
    "than it is": "than",
    "than (.*) (?:is|are|does) ,$": r"than \1 itself ,",
}
# Only a clause's first verb says that it is a question of yes or no.
_VERBS = {
    "(is|are|whether|if) there(?: is| are)?"
    r"(?! (?:more|fewer|less|asmany|twice|no|exactly|only|at|\d))": r"\1 any",
    f"{_START}(?:is|are|was|does|do|has)": "whether",
    "is": "",
}


@dataclass(frozen=True)
class Lexicon:
    own: Collection[str]  # a world's words for its colours and shapes, which stay as they are

    def __call__(self, text: str) -> str:
        clauses = (" ".join(tokenize(part)) for part in re.split(r"[,.;:?!()\u2014]", text))
        text = " , ".join(filter(None, clauses)) + " ,"
        for pattern, replacement in _PATTERNS:
            text = " ".join(pattern.sub(replacement, text).split())
        words = (w if w in self.own else _MEANS.get(w, w) for w in text.replace(",", "").split())
        return " ".join(words)


_MEANS = dict.fromkeys(_IDLE.split(), "") | {
    written: word for word, others in _SYNONYMS.items() for written in others.split()
}
_PATTERNS = [
    (re.compile(rf"(?<!\w)(?:{pattern})(?:(?!\w)|(?<= ))"), f" {replacement} ")
    for pattern, replacement in (
        _FRAMES | _VIEWPOINTS | _QUANTITIES | _ATTRIBUTES | _PLACES | _VERBS
    ).items()
]
