"""The English that `english` knows: words that carry meaning, set phrases, and harmless words."""


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


# The patterns that read a question write each class in capitals.
CLASSES = {
    "OBJECT": """object objects thing things item items one ones figure figures element elements
        blob blobs piece pieces entity entities marker markers symbol symbols icon icons token
        tokens shapes forms patch mark block member members""",
    "SHAPE": "shape form outline geometry silhouette contour",
    "KIND": "kind type sort category class variety",
    "SQUARE": "square rectangle rectangular box boxy squarish",
    "CIRCLE": "circle circular round rounded disc disk dot ball",
    "IMAGE": """image picture scene frame canvas screen photo pic drawing view display panel
        diagram illustration layout""",
    "MIDDLE": """centre center middle midline midpoint centreline centerline halfway central mid
        midway equator""",
    "LEFT": "left lefthand west western",
    "RIGHT": "right righthand east eastern",
    "TOP": "top upper above higher high up north northern",
    "BOTTOM": "bottom lower below beneath under underneath low down south southern",
    "NEAR": "closest nearest",
    "FAR": "furthest farthest remotest",
    "NEIGHBOUR": "neighbor neighbour neighboring neighbouring neighbors neighbours",
    "COUNT": """count counted counting number total tally quantity occurrences instances copies
        examples frequency amount""",
    "SAME": """same share shares sharing shared match matches matching identical alike identically
        common equal equals""",
    "OTHER": "other others another remaining rest besides else aside excluding except",
    "ITSELF": "including included includes include inclusive too well plus",
    "HUE": "color colour hue",
}

_DISTANCE = r"(?:\w+ ){0,2}(?:distance|gap|separation|way)"
_LEAST = either("smallest", "shortest", "least", "minimum", "minimal", "lowest")
_MOST = either("largest", "greatest", "longest", "biggest", "maximum", "maximal", "most", "highest")
_THAN_ANY = "(?=.* than (?:any|all|every))"

# Applied in order, to lower-case words without articles. Every punctuation mark is a lone comma.
IDIOMS = (
    ("(?:am i|is that|is this|is it|would i be|would it be) right|, right ,$", ""),
    ("right (?=in (?:thinking|saying))", ""),
    ("(?:yes|true) (?:or |, )?(?:no|false)|or not|or no|(?:isn|doesn) t it", ""),
    ("(shows?|pick|look|add|count|tally|total|ends?|ended|turns?|sum|makes?) up", r"\1"),
    ("(?:write|note|pin|track) down", "find"),
    ("how (?:many|often|frequently|common)", "count"),
    ("apart from|other than|not counting", "besides"),
    (f"{_LEAST} {_DISTANCE}|least (?:far|distant|remote)|most (?:nearby|proximate)", "closest"),
    (f"{_MOST} {_DISTANCE}|most (?:far|distant|remote|removed|separated)", "furthest"),
    (f"(?:closer|nearer){_THAN_ANY}|minimi[sz]es distance", "closest"),
    (f"(?:further|farther){_THAN_ANY}|maximi[sz]es distance|least (?:close|near)", "furthest"),
    (f"distance (.*) (?:is )?{_LEAST}", r"closest \1"),
    (f"distance (.*) (?:is )?{_MOST}", r"furthest \1"),
    ("over (?=(?:horizontal )?(?:cent|mid|half))", "above"),
    ("(?:near|more|closer) (?:to |towards? )?(?=(?:top|bottom|left|right)(?!.* than))", ""),
)

_TOWARDS = "(?:to |towards? |on |in |at )?(?:IMAGE s )?"
_PLACE = "(?: hand| side| half| edge| border| part| OBJECT| of IMAGE)*"
_THAN = either("than", "rather than", "as opposed to", "instead of")

# Applied next, once words have become classes.
PHRASES = (
    *(  # "nearer the left than the right" is just "left"
        (
            f"(?:(?:closer|nearer|more) {_TOWARDS})?{side}{_PLACE} "
            f"(?:, )?{_THAN} (?:it is )?{_TOWARDS}{opposite}{_PLACE}",
            side,
        )
        for pair in (("LEFT", "RIGHT"), ("TOP", "BOTTOM"))
        for side, opposite in (pair, pair[::-1])
    ),
    (
        "(?:SQUARE|CIRCLE)(?: shaped| OBJECT| SHAPE)? (?:, )?(?:or|vs|versus) "
        r"(?:\S+ ){0,3}?(?:SQUARE|CIRCLE)",
        "EITHER",
    ),
    ("HUE (?:is )?NAMED|NAMED (?:in )?HUE|NAMED colou?red", "NAMED"),
    (r"NAMED (?:SHAPE|spot)(?= \S+ \S| \w)", "NAMED OBJECT"),
    ("OBJECT out", "determine"),  # "figure out"
)

# Words that cannot change which question is asked. A word that is listed nowhere is declined.
HARMLESS = frozenset(
    """
    , s d m ll ve re i me my we us you your it its itself they them their this that these those
    there here is are was were be been being am do does did has have had having can could would
    will shall should may might of in on at to for from with within inside into as by about among
    amongst out across around over toward towards and or if whether so then also just now first
    once when while after but than like what which whose who whichever whatever where how each
    every all any both own such either please kindly thanks thank hi hello hey ok okay quick
    quickly question query answer reply respond curious tell say saying state report give name
    identify determine find found locate spot look looks looking see seen check verify confirm
    decide judge know let want wanted need wonder wondering think thinking guess describe classify
    specify indicate provide return output show shows shown list compute calculate work figuring
    measure measured measuring take taking consider considering given pick choose select focus
    focusing start starting begin going go inspect examine observe notice note search scan compare
    compared comparing mind telling checking help able possible happen happens love interested
    knowing trying try asking ask get add sum use using reference based regarding concerning
    respect regard relative terms speaking call called sit sits sitting lie lies lying located
    situated positioned placed put drawn appear appears appearing fall falls falling occupy
    occupies reside resides rests resting stand stands belong belongs live lives contain contains
    containing hold holds depicted displayed pictured present visible exist exists occur occurs
    end ends ended turn turns come comes make makes made seem seems resemble resembles resembling
    set position location placement place somewhere anywhere side half hand part portion section
    region area zone line axis point vertical vertically horizontal horizontally dividing split
    divide divided cut two halves colored coloured painted shaded filled tinted shaped geometric
    geometrical geometrically basic away off apart distance proximity removed spatially physically
    euclidean six five 6 5 whole entire overall altogether together exactly actually really indeed
    currently particular true correct case fair accurate yes times single only fact along figured
    got gets gonna idea mean means meant known assuming assume suppose supposing believe reckon
    sure wondered wish hoping hope appreciate tells told inform establish evaluate assess
    ascertain discover pinpoint recognise recognize detect label categorize categorise read land
    lands landed centred centered aligned rendered laid sat stays stay lurk situate locating
    finding takes taken exhibit exhibits possess possesses feature features featuring represent
    represents counts simply maybe perhaps again actual exact precisely specifically relation
    according viewed viewer perspective upon onto anyway though basically general grand full
    complete group collection needed
    """.split()  # noqa: SIM905
)
