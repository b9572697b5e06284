import pytest

from sortofclevr.bayesian.language.english import understand
from sortofclevr.datasets.sort_of_clevr.hard_suites import Paraphrase
from sortofclevr.datasets.sort_of_clevr.suites import Conversation, Standard
from sortofclevr.harness import predictions, run

TASK = Standard().task
OTHER_QUESTIONS = """
What is the shape of the purple object?
What will the weather be tomorrow?
Is the red object a square?
Is the red shape round?
Is the red object left of the blue object?
Is the red object not on the left?
Is the red object on the left or the right?
Is the red object at the top left?
What shape is left of the red object?
Is anything above the red object?
Is there an object to the left of the red one?
Is the red object above all the other objects?
Is the red object the leftmost?
Is the red object on top of a circle?
What colour is the object closest to the red one?
Which object is closest to the red one?
What is the shape of the second closest object to the red one?
What shape is the next closest to red?
Is the object closest to the red one a square?
Is the shape closest to the red one on the left?
Is the red shape the closest to the centre?
How far is the red object from the closest shape?
How many other objects have the shape of the red object?
How many objects have a different shape from the red object?
How many red objects are there?
How many shapes are red?
How many objects have the same colour as the red object?
How many sides does the red shape have?
How many objects are close to the red shape?
Where is the red shape?
Is there a red shape?
What size is the red object?
What is the position of the red shape?
Does any object have the same shape as the red one?
Which objects are shaped like the red one?
What is the distance to the shape nearest the red one?
Where is the shape that is furthest from the red one?
Is the red object in the middle?
Are there two objects with the shape of the red one?
Is the number of objects shaped like the red one five?
Is the red object partly on the left?
Which shape is to the right of red?
What is the area of the red shape?
What shape is vertically closest to the red object?
What shape are the two closest to the red object?
Is the red object at the top middle?
Is the whole red object on the left?
What is the area of the shape closest to the red one?
""".strip().splitlines()


def read(text):
    readings = understand(text, TASK.world.colors, TASK.grammar)
    return readings if isinstance(readings, str) else next(iter(readings))


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("IS THE GREY OBJECT ON THE RIGHT", "in_half(right, find(gray))"),
        (
            "Am I right that the blue square is on the left?",
            "in_half(left, filter(square, find(blue)))",
        ),
        ("Is the red one closer to the bottom than to the top?", "in_half(below, find(red))"),
        ("what shape's the least distant thing from green", "shape(closest(find(green)))"),
        (
            "How many things, itself included, share the yellow one's shape?",
            "count(same_shape(find(yellow)))",
        ),
    ],
)
def test_ordinary_english_is_understood(text, program):
    assert str(read(text)) == program


@pytest.mark.parametrize("text", [*OTHER_QUESTIONS, "", "red " * 1000], ids=lambda text: text[:40])
def test_a_different_question_is_declined(text):
    assert isinstance(read(text), str)


def test_paraphrases_are_right_or_declined():
    row = run("bayesian", suite="paraphrase:split=validation", limit=500).iloc[0]
    assert predictions().question.nunique() > 1000
    assert row.accuracy >= 0.95 and 1 - row.accuracy - row.unanswered <= 0.01


def test_the_compositional_grammar_changes_no_paraphrases_answer():
    suite, task = Paraphrase(split="validation", images=200), Conversation().task
    questions, wrong = suite.questions, 0
    for text, program in dict(zip(questions.texts, questions.programs, strict=True)).items():
        if isinstance(readings := understand(text, task.world.colors, task.grammar), str):
            assert isinstance(read(text), str)
            continue
        ours = task.solve([*readings], suite.scenes)
        true = task.solve([program], suite.scenes)
        wrong += int(((ours != true) & (ours >= 0)).sum())
    assert wrong == 0
