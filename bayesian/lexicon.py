"""The English that `english` knows: words that carry meaning, set phrases, and harmless words."""

# Each class is written in capitals in the patterns that read a question.
CLASSES = {
    "OBJECT": "object objects thing things item items one ones figure figures element elements "
    "blob blobs piece pieces entity entities marker markers symbol symbols icon icons token "
    "tokens shapes forms patch mark block",
    "SHAPE": "shape form outline geometry silhouette contour",
    "KIND": "kind type sort category class variety",
    "SQUARE": "square rectangle rectangular box boxy squarish",
    "CIRCLE": "circle circular round rounded disc disk dot ball",
    "IMAGE": "image picture scene frame canvas screen photo pic drawing view display panel "
    "diagram illustration layout",
    "MIDDLE": "centre center middle midline midpoint centreline centerline halfway central mid equator",
    "LEFT": "left lefthand west western",
    "RIGHT": "right righthand east eastern",
    "TOP": "top upper above higher high up north northern",
    "BOTTOM": "bottom lower below beneath under underneath low down south southern",
    "NEAR": "closest nearest",
    "FAR": "furthest farthest remotest",
    "NEIGHBOUR": "neighbor neighbour neighboring neighbouring neighbors neighbours",
    "COUNT": "count number total tally counting quantity occurrences instances copies frequency amount",
    "SAME": "same share shares sharing shared match matches matching identical alike identically common equal",
    "OTHER": "other others another remaining rest besides else aside excluding except",
    "ITSELF": "including included includes include inclusive too well plus",
    "HUE": "color colour hue",
}

_DISTANCE = r"(?:\w+ )?(?:distance|gap|separation|way)"
_LEAST, _MOST = (
    "(?:smallest|shortest|least|minimum|minimal|lowest)",
    "(?:largest|greatest|longest|biggest|maximum|maximal|most|highest)",
)
_WHERE = r"(?:to |toward |towards |on |in |at )?(?:IMAGE s )?"
_PLACE = r"(?: hand| side| half| edge| border| part| one| of IMAGE)*"

# In order, on lower-case words without articles. Every punctuation mark is a lone comma.
IDIOMS = (
    (
        r"(?:am i|is that|is this|is it|would i be|would it be) right|right (?=in (?:thinking|saying))|, right ,$",
        "",
    ),
    (r"(?:yes|true) (?:or |, )?(?:no|false)|or not|or no|(?:isn|doesn) t it", ""),
    (
        r"(show|shows|pick|look|add|count|tally|total|end|ends|ended|turn|turns|sum|make|makes) up",
        r"\1",
    ),
    (r"(write|note|pin|track) down", "find"),
    (r"how (?:many|often|frequently|common)", "count"),
    (r"apart from|other than|not counting", "besides"),
    (
        rf"{_LEAST} {_DISTANCE}|least (?:far|distant|remote)|most (?:nearby|proximate)|(?:closer|nearer)(?=.* than (?:any|all|every))",
        "closest",
    ),
    (
        rf"{_MOST} {_DISTANCE}|most (?:far|distant|remote|removed|separated)|least (?:close|near)|(?:further|farther)(?=.* than (?:any|all|every))",
        "furthest",
    ),
    (rf"distance (.*) (?:is )?{_LEAST}", r"closest \1"),
    (rf"distance (.*) (?:is )?{_MOST}", r"furthest \1"),
    (r"minimi[sz]es distance", "closest"),
    (r"maximi[sz]es distance", "furthest"),
    (r"over (?=(?:horizontal )?(?:cent|mid|half))", "above"),
)

# The same, once words have become classes: "nearer the left than the right" is just "left".
CONTRASTS = tuple(
    (
        rf"(?:(?:closer|nearer|more) {_WHERE})?{side}{_PLACE} (?:, )?(?:than|rather than|as opposed to|instead of) {_WHERE}{opposite}{_PLACE}",
        side,
    )
    for pair in (("LEFT", "RIGHT"), ("TOP", "BOTTOM"))
    for side, opposite in (pair, pair[::-1])
)

# Words that cannot change which question is asked. Anything not listed makes it decline.
HARMLESS = frozenset(
    """
    , s d m ll ve re i me my we us you your it its itself they them their this that these those there here
    is are was were be been being am do does did has have had having can could would will shall should may might
    of in on at to for from with within inside into as by about among amongst out across around over
    toward towards and or if whether so then also just now first once when while after but than like
    what which whose who whichever whatever where how each every all any both own such either
    please kindly thanks thank hi hello hey ok okay quick quickly question query answer reply respond curious
    tell say saying state report give name identify determine find found locate spot look looks looking see seen
    check verify confirm decide judge know let want wanted need wonder wondering think thinking guess
    describe classify specify indicate provide return output show shows shown list compute calculate work figuring
    measure measured measuring take taking consider considering given pick choose select focus focusing start
    starting begin going go inspect examine observe notice note search scan compare compared comparing
    mind telling checking help able possible happen happens love interested knowing trying try asking ask get
    add sum use using reference based regarding concerning respect regard relative terms speaking call called
    sit sits sitting lie lies lying located situated positioned placed put drawn appear appears appearing
    fall falls falling occupy occupies reside resides rests resting stand stands belong belongs live lives
    contain contains containing hold holds depicted displayed pictured present visible exist exists occur occurs
    end ends ended turn turns come comes make makes made seem seems resemble resembles resembling set
    position location placement place somewhere anywhere side half hand part portion section region area zone
    line axis point vertical vertically horizontal horizontally dividing split divide divided cut two halves
    colored coloured painted shaded filled tinted shaped geometric geometrical geometrically basic
    away off apart distance proximity removed spatially physically euclidean
    six five 6 5 whole entire overall altogether together exactly actually really indeed currently particular
    true correct case fair accurate yes times single only fact along
    """.split()  # noqa: SIM905
)
