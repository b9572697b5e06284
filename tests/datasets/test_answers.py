import pytest

from sortofclevr.datasets.answers import normalise, read_answer

ANSWERS = ["yes", "no", "square", "circle", "1", "2", "3", "black", "gray", "light gray"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Black.", "black"),
        ("Two", "2"),
        (" 3.0 ", "3"),
        ("rectangle", "square"),
        ("It is a circle.", "circle"),
        ("**Square**", "square"),
        ("TRUE", "yes"),
        ("Yes, the square is on the left.", "yes"),
        ("No, it is not.", "no"),
        ("The answer is no.", "no"),
        ("There are three squares.", "3"),
        ("The closest one is a circle", "circle"),
        ("It looks light grey", "light gray"),
        ("notice", None),
        ("not a circle", None),
        ("It isn't a square", None),
        ("no idea", None),
        ("yes or no", None),
        ("a square or a circle", None),
        ("circle, square", None),
        ("-1", None),
        ("2.5", None),
        ("12", None),
        ("=1+1", None),
        ("", None),
    ],
)
def test_free_text(text, answer):
    assert read_answer(text, ANSWERS) == answer


@pytest.mark.parametrize("text", ["Black.", "The  Rectangle", "A", "Two", "NO!"])
def test_a_text_that_is_the_truth_is_always_right(text):
    assert read_answer(text, [normalise(text)]) == normalise(text) != ""
