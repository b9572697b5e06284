"""The one table of everyday words. It boils a text down to the few that the rules use."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ..grammar import tokenize

# Each word of the rules, and others that say the same.
_SYNONYMS = {
    "what": "which whats wat",
    "where": "wheres",
    "count": "number tally quantity amount occurrences instances frequency",
    "color": "colour colors colours hue",
    "kind": "type sort form outline geometry silhouette contour category class variety types kinds",
    "object": """thing item one figure element blob piece entity marker symbol icon token patch
        mark block member whatever whichever neighbor neighbour guy companion""",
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
    "or": "versus vs",
    "in": "on at into inside within",
    "of": "to as with for",
    "it": "itself",
    "is": "whether if",
    **{"0": "zero", "2": "two", "3": "three", "4": "four", "5": "five", "6": "six", "7": "seven"},
}

# Words that cannot change which question is asked. A word that is listed nowhere is declined.
_IDLE = """
    able accurate actual actually advise again also altogether am answer anyway anywhere apart
    appear appearing appears appreciate are ascertain ask asking assess away basic basically be been
    being believe belong belongs btw calculate call called can case categorise categorize centered
    centred check checking cheers choose classify colored coloured come comes compute concerning
    confirm consider considering contain containing contains correct could curious currently d
    decide depicted depicts describe describes detect determine did discover displayed do does down
    drawn either establish evaluate ever evidently exact examine exhibit exhibits exist exists fact
    fall falling falls feature features featuring filled find finding focus focusing found general
    geometric geometrical geometrically get gets give given gonna got grand guess had hand happen
    happens has have having hello help here hey hi hmm hold holds hope hoping i idea identify
    include includes indeed indicate inform inspect interested judge just kinda kindly know knowing
    label laid land landed lands lay lays let lie lies live lives ll locate located locating look
    looking looks love lurk lying m may maybe me measure might mind my name need neighboring
    neighbouring note notice now observe occupied occupies occupy occupying occur occurs off ok okay
    out output overall own painted particular perhaps physically pick pictured pinpoint placed
    please pls plz positioned possess possesses precisely present provide proximity put query
    question quick quickly re really reckon recognise recognize regarding remind rendered reply
    report represent represents resemble resembles resembling reside resides respond resting rests
    return sat say saying see seem seems seen select shaded shall shaped should show showing shown
    shows simply sit sits sitting situated so somewhere sorry spatially specifically specify spot
    stand stands state stay stays still such sure take taken takes taking tell telling tells thank
    thanks that the then there think thinking this though thx times tinted told too total toward
    towards true try trying tucked um up us ve verify visible want wanted was way we well were when
    while who whose will wise wish wonder wondered wondering would yeah yep you your
"""
# These could change a longer question, but not one that `gist` reads.
_CHATTER = """
    about according add along assume assuming axis based begin by collection common compare
    comparing copies counted counting counts cut divide divided dividing draw end ended ends
    euclidean examples figured figuring go going group halves horizontal how included including
    known like list made make makes mean means meant measured measuring once onto perspective place
    point possible read reference regard relation relative removed respect scan search set speaking
    split start starting sum suppose supposing t terms their through together turn turns upon use
    using vertical view viewed viewer work yes
"""
CHATTER = frozenset(_CHATTER.split())
_IMAGE = (
    "(?:whole |entire )?(?:image|picture|scene|frame|canvas|screen|photo|pic|drawing|view|display"
    "|panel|diagram|illustration|layout)"
)
_SIDE = "(?:left|right|top|bottom|upper|lower)"
_START = "(?:^|(?<=, ))"  # of a clause
_DISTANCE = r"(?:\w+ )?(?:distance|gap|separation)"
_LEAST = "(?:smallest|shortest|lowest|least|minimum|minimal)"
_MOST = "(?:largest|highest|greatest|longest|biggest|maximum|maximal)"
_FAR = "(?:far|further|furthest|farther|farthest)"
_THAN_THE_REST = "than (?:all|any) (?:others?|rest|object else)(?: objects?)?(?: is| are)?(?= ,)"
_COLOR = "colou?r"

# Set phrases and what takes their place: in this order, and before the tables above. Every
# punctuation mark has become a comma, and one ends the text.
_FRAMES = {
    "the|please": "",
    "(?:am i|would i be) (?:right|correct)|is it (?:true|correct|case|fair to say)": "whether",
    "(?:,|is that|isn t that) (?:right|correct) ,$|, (?:isn|aren|doesn) t (?:it|they|there)": ",",
    "(?:yes|true) (?:or |, )?(?:no|false)|or not(?= ,)|in (?:one|a) word|in thinking|y n": "",
    "^(?:would|do|will) (?:you|i|we) (?:see|find|spot)": "whether",
    "(?:can|could|would|do|did|will) (?:you|i|we)|(?<=if )you": "",
    "(?:i )?(?:can|don|couldn) t (?:tell|see|make out|remember|know)": "",
    "as for|as to": "",
    f"in terms of (?=shape|{_COLOR})": "by",
    "(?:d|would|looks?|looking) like|(?<=or )like": "",
    f"(?:(?:in|of|on|within|from|at) )?(?:this |that )?{_IMAGE}(?: s)?": "",
    "in (?:total|this one)|(?:in|of) all(?= ,)|(?<=have )in common": "",
    f"(?:ignoring|regardless of|apart from|other than) {_COLOR}": "",
    "in terms of (?:vertical|horizontal) position": "",
    f"{_START}(?:vertical|horizontal)ly(?= ,)|(?:vertical|horizontal)ly(?= ,$)": "",
    "(?:is|are|does|do)n t": "are not",
    "(that|there|where|it|who|which) s": r"\1 is",
    r"(object|one|thing|item) s (?=(?:on|in|at|a|an|up|down|to) )": r"\1 is",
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
    r"(?<!what is )(?:cent(?:re|er)|midpoint|location|position) of "
    r"(?=\w+ (?:object|item|thing|one|shape))": "",
    "(object|item|thing|one|figure) s (?:cent(?:re|er)|midpoint)": r"\1",
    "(?:to |on )?its (left|right)(?! half)": r"\1 of it",
    "each other|one another": "mutually",
}
_QUANTITIES = {
    "count (?:how many|number of)|number of (?:occurrences|instances)|a (?:count|tally)": "count",
    "add up|counting(?= all)|a total|^total(?= (?:objects|things|items|shapes))": "count",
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
    "at (least|most)(?! distan)": r"at\1",
    "(?:exactly )?as many|(?:same|equal) (?:number|amount)s?": "asmany",
    "odd one out(?: by shape| in shape)?": "oddest",
    "(?:more|most) (?:common|frequent|numerous|often)|more times": "commonest",
    "(?:less|least) (?:common|frequent|numerous|often)|fewe(?:r|st) times|rarer": "rarest",
}
_ATTRIBUTES = {
    "which of two shapes": "what kind",
    "(?:kind|type|sort)s? of (?:shape|figure|object|thing)s?|shaped like(?= ,)": "kind",
    "(?<=what )geometric(?:al)? figure": "kind",
    "shaped like|same shape as": "same kind of",
    "(?:of |with |have |has )?that shape": "same kind of it",
    f"whose {_COLOR} is": "",
    "(?:in|by) shape": "kind",
    f"(?:in|by) {_COLOR}": "color",
    "its": "it s",
}
_PLACES = {
    "(left|right|top|bottom|upper) most": r"\1most",
    f"{_LEAST} {_DISTANCE}|least (?:far|distant|remote|removed)": "nearest",
    "most (?:nearby|proximate)|in closest proximity": "nearest",
    f"{_MOST} {_DISTANCE}|(?:most|maximally) (?:far|distant|remote|removed|faraway)": "furthest",
    "least (?:close|near)|(?:furthest|farthest) removed|maximi[sz]es distance": "furthest",
    "minimi[sz]es distance": "nearest",
    f"(?:closer|nearer)(.*) {_THAN_THE_REST}": r"nearest \1",
    f"(?:further|farther)((?: away)? from.*) {_THAN_THE_REST}": r"furthest \1",
    f"(?:rather than|as opposed to|instead of) (?:to |on |in |at )?(?:{_SIDE}|above|below)"
    "(?: of)?(?: it| half| side)?(?= ,)": "",
    f"more (?:to|towards?|on) ({_SIDE}) than (?:to |towards? |on )?{_SIDE}": r"in \1",
    f"distance (.*) is {_LEAST}": r"nearest \1",
    f"distance (.*) is {_MOST}": r"furthest \1",
    "(nearest|nearer)(?: away)? from": r"\1 of",
    f"({_FAR})(?: away| apart)? (?:to|of)(?! {_SIDE})": r"\1 from",
    f"({_SIDE}) (?:region|area|zone)": r"\1 half",
    "next to": "near",
    "(?:right|just) (?=above|below|under|beneath|underneath|on top)": "directly",
    "just (?=(?:to )?(?:left|right))": "directly",
    "(?<!on )(?<!to )right (?=near|beside|in (?:middle|cent)|at (?:top|bottom))": "",
    "(?:vertical |horizontal )?(?:centre|center|mid|middle|halfway) ?(?:line|mark)": "middle",
    "(?:centre|center|mid|middle|halfway) point": "middle",
    "in between": "between",
    "a position (?=left|right|above|below|in|on)|(?<=st )in distance": "",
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
UNSEEN = frozenset(_SYNONYMS["unseen"].split())  # colours and shapes that a world may lack
_PATTERNS = [
    (re.compile(rf"(?<!\w)(?:{pattern})(?:(?!\w)|(?<= ))"), f" {replacement} ")
    for pattern, replacement in (
        _FRAMES | _VIEWPOINTS | _QUANTITIES | _ATTRIBUTES | _PLACES | _VERBS
    ).items()
]
