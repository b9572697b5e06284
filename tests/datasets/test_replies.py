import json
from random import Random

import pytest

from sortofclevr.datasets.metrics.labels import spelling
from sortofclevr.datasets.metrics.replies import Reader
from sortofclevr.datasets.sort_of_clevr.suites import Programs, Standard
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr

SIMULATED = Reader(SortOfClevr().answers, SortOfClevr.synonyms)
OWN = ["yes", "no", "dog", "red", "light gray", "gray", "vitamin", "a", "b", "1", "5", "13", "1000"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Gray.", "gray"),
        ("Two", "2"),
        (" 3.0 ", "3"),
        ("one", "1"),
        ("none", "0"),
        ("rectangle", "square"),
        ("It is a small circle.", "circle"),
        ("**Square**", "square"),
        ("TRUE", "yes"),
        ("<p><b>Yes</b></p>", "yes"),
        ("\x1b[32mcircle\x1b[0m\x00", "circle"),
        ("Yes, the square is on the left.", "yes"),
        ("Yes it is", "yes"),
        ("No, it is not.", "no"),
        ("No it isn't", "no"),
        ("It lies at y=12, so yes.", "yes"),
        ("There are three squares.", "3"),
        ("There is only one.", "1"),
        ("There are 5!", "5"),
        ("The closest one is a circle", "circle"),
        ("Seen from the gray one, it is a circle.", "circle"),
        ("It is a circle, not a square.", "circle"),
        ("Not a square but a circle", "circle"),
        ("A square is near, and a **circle** is nearer.", "circle"),
        ("I see a square and a circle. So it is the circle.", "circle"),
        ("1. Find the red object.\n2. Look at it.\n\nSquare", "square"),
        ("Answer: yes. I hope this answer is helpful.", "yes"),
        ("### Answer\nno", "no"),
        ("maybe yes</think>no", "no"),
        ("<answer>no", "no"),
        ('{"answer": "no", "why": "at first the answer is yes"}', "no"),
        ("{'answer': 3}", "3"),
        ("USER: Is it a square? ASSISTANT: No", "no"),
        ("Answer: circle. Final answer: triangle", None),
        ("<think>The answer is yes.</think>", None),
        ("<think>The answer is yes, but", None),
        ("Answer:", None),
        ("Answer with one word or number.", None),
        ("The answer is not yes", None),
        ("Answer: yes/no", None),
        ("Answer: circle, or maybe square", None),
        ("notice", None),
        ("not a circle", None),
        ("It is not a **circle**", None),
        ("It isn't a square", None),
        ("no idea", None),
        ("no one", None),
        ("yes or no", None),
        ("Yes and no", None),
        ("Yes, or maybe no", None),
        ("Yes. Wait, no.", None),
        ("a square or a circle", None),
        ("circle, square", None),
        ("more than 3", None),
        ("Of 12 objects, 3 are left", None),
        ("twenty one", None),
        ("-1", None),
        ("2.5", None),
        (".5", None),
        ("=1+1", None),
        ("", None),
    ],
)
def test_a_simulators_answers(text, answer):
    assert SIMULATED(text) == answer


@pytest.mark.parametrize(
    ("question", "text", "answer"),
    [
        ("Is the red object a square or a circle?", "Is the red object a square or a circle", None),
        ("What shape is the red object?", "The red object is a circle.", "circle"),
        ("How many are like the red one?", "There are 3 circles, including the red one.", "3"),
        ("How many are like the red one?", "The red one", "red"),
    ],
)
def test_the_question_says_what_is_no_answer(question, text, answer):
    assert SIMULATED(text, question) == answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("A dog.", "dog"),
        ("It is a dog.", "dog"),
        ("It looks light grey", "light gray"),
        ("It is a red car.", "red"),
        ("thirteen", "13"),
        ("I see thirteen cars", "13"),
        ("1,000", "1000"),
        ("one thousand", "1000"),
        ("Answer: A", "a"),
        ("(A)", "a"),
        ("A) the first", "a"),
        ("It is option A.", "a"),
        ("It is a B.", "b"),
        ("hot dog", None),
        ("It is a hot dog.", None),
        ("dog food", None),
        ("dark red", None),
        ("Vitamin A", None),
        ("the blue one", None),
    ],
)
def test_a_users_own_answers(text, answer):
    assert Reader(OWN)(text, "What colour is the car?") == answer


DISTINCT = [
    ("square", "rectangle"),
    ("circle", "round"),
    (".5", "5"),
    ("5!", "5"),
    ("-5", "5"),
    ("007", "7"),
    ("vitamin", "Vitamin A"),
    ("A major", "major"),
    ("dog", "hot dog"),
    ("1", "twenty one"),
    ("0", "None"),
    ("C", "C++"),
    ("second", "2"),
]


@pytest.mark.parametrize(("label", "other"), DISTINCT)
def test_distinct_labels_never_merge(label, other):
    both = [spelling(label), spelling(other)]
    assert both[0] != both[1] and [Reader(both)(label), Reader(both)(other)] == both
    assert Reader(both[:1])(other) is None


@pytest.mark.parametrize(
    ("label", "reply"),
    [("Black.", "black"), ("Two", "2"), ("the cat", "Cat"), ("True", "Yes, it is."), ("C#", "c#")],
)
def test_a_label_is_found_in_another_spelling(label, reply):
    assert Reader([spelling(label), "other"])(reply) == spelling(label)


def explicit(random, answer):
    return random.choice(
        [
            f"<answer>{answer}</answer>",
            f"<answer>\n{answer.upper()}\n</answer>",
            f"So it is $\\boxed{{{answer}}}$.",
            f"\\[ \\boxed{{\\text{{{answer}}}}} \\]",
            f"**Answer:** {answer}",
            f"**Final Answer**: **{answer.title()}**",
            f"Final answer: `{answer}`.",
            f"The answer is {answer}. The picture shows it clearly.",
            f'The correct answer is "{answer}", because I can see it.',
            json.dumps({"reason": "a square, or 2", "answer": answer}),
            f"```json\n{json.dumps({'answer': answer}, indent=2)}\n```",
        ]
    )


def wrapped(random, question, answer, decoy):
    """A reply that gives `answer`, after every kind of thing that points to `decoy`."""
    parts, stated = [], random.random() < 0.7
    if random.random() < 0.4:
        parts.append(random.choice(["", "Question: "]) + question)
    if random.random() < 0.5:
        parts.append(f"<think>Maybe {decoy}? {explicit(random, decoy)}</think>")
    if stated and random.random() < 0.5:
        parts.append(random.choice([f"{decoy}, I thought at first.", explicit(random, decoy)]))
    bare = random.choice([answer, f"{answer.title()}.", f"**{answer}**", f"`{answer}`"])
    return random.choice([" ", "\n", "\n\n"]).join(
        [*parts, explicit(random, answer) if stated else bare]
    )


@pytest.mark.parametrize("suite", [Standard, Programs])
@pytest.mark.parametrize("synonyms", [SortOfClevr.synonyms, None], ids=["simulated", "own"])
def test_no_combination_of_forms_is_misread(suite, synonyms):
    suite, random = suite(split="validation", images=100), Random(0)
    answers = suite.task.answers
    reader = Reader(answers, synonyms)
    for question in suite.questions.texts:
        answer, decoy = random.sample(answers, 2)
        reply = wrapped(random, question, answer, decoy)
        assert reader(reply, question) == answer, reply
        assert reader(f"{reply} <think>Or is it {decoy}", question) is None
        assert reader(question, question) is None
