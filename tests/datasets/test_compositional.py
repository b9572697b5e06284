import hashlib
import itertools
from collections import Counter, defaultdict
from random import Random

import pytest
import torch
from scipy import stats

from sortofclevr.datasets.examples import Mix
from sortofclevr.datasets.language.compositional import compositional_grammar
from sortofclevr.datasets.language.parsing import Wording
from sortofclevr.datasets.language.phrases import Phrases, Rule, words
from sortofclevr.datasets.language.schema import call
from sortofclevr.datasets.sort_of_clevr.suites import Programs
from sortofclevr.harness.running import opening
from sortofclevr.harness.running.store import Store

SUITE, DEEPER = (
    Programs(split="validation", images=1024),
    Programs(split="deeper", images=100, seed=1),
)
GRAMMAR, CPU = SUITE.task.grammar, torch.device("cpu")


@pytest.mark.parametrize("suite", [SUITE, DEEPER], ids=["validation", "deeper"])
def test_every_question_has_one_reading_and_is_well_posed(suite):
    questions = suite.questions
    programs, family, depth = questions.programs, questions.tag("family"), questions.tag("depth")
    for text, program, *tags in set(zip(questions.texts, programs, family, depth, strict=True)):
        assert GRAMMAR.readings(text) == {program: pytest.approx(1)}
        parsed = GRAMMAR.parse(text)
        assert [parsed.program, parsed.family, parsed.depth] == [program, *tags]
    assert questions.answers.min() >= 0
    assert torch.equal(
        suite.task.solve_each(programs, suite.scenes, questions.image_of), questions.answers
    )
    assert len(set(zip(questions.image_of.tolist(), programs, strict=True))) == len(questions)


def test_each_text_has_each_of_its_answers_equally_often():
    counts, by_family = defaultdict(Counter), defaultdict(Counter)
    asked = SUITE.questions
    for text, family, answer in zip(
        asked.texts, asked.tag("family"), asked.answers.tolist(), strict=True
    ):
        counts[family, text][answer] += 1
        by_family[family][answer] += 1
    assert all(len(set(own.values())) == 1 for own in counts.values())
    assert {family: len(own) for family, own in by_family.items()} == {
        "count": 4, "exist": 2, "compare": 2, "shape": 2, "color": 6
    }  # fmt: skip
    for family, overall in by_family.items():  # even memorising the suite's texts gains little
        best = sum(max(own.values()) for q, own in counts.items() if q[0] == family)
        assert (best - max(overall.values())) / overall.total() < 0.02


def test_the_deeper_split_is_deeper_than_any_training_question():
    batches = DEEPER.teacher("answers").training(0, CPU, None).batches(512, Mix(4, 0.75))
    assert {program.depth for program in next(batches).questions.programs} == {0, 1, 2, 3}
    assert {program.depth for program in DEEPER.questions.programs} == {4, 5, 6}


def test_a_smaller_suite_is_the_start_of_a_larger_one():
    few = Programs(split="validation", images=3).questions
    assert few.texts == SUITE.questions.texts[: len(few)] and few.image_of.max() == 2


def test_the_deeper_split_is_pinned():
    assert Programs(split="deeper", images=100).digest == "56eaef6f17721a2c"


def test_the_training_stream_is_pinned():
    stream = Programs().training(0, CPU, None)
    texts = next(stream.batches(2048, Mix(24, 0.625))).questions.texts
    assert hashlib.sha256(" ".join(texts).encode()).hexdigest()[:16] == "e0d7c9fa270fb3a8"


def test_training_resumes_in_the_middle_of_a_block():
    stream, mix = SUITE.training(0, CPU, None), Mix(2, 0.75)
    whole = list(itertools.islice(stream.batches(500, mix), 5))
    resumed = list(itertools.islice(stream.batches(500, mix, first=3), 2))
    assert [b.questions.texts for b in whole[3:]] == [b.questions.texts for b in resumed]


@pytest.mark.parametrize(
    ("text", "program"),
    [
        (
            "How many circles are left of the object closest to the red square?",
            "count(filter(circle, relate(left, closest(filter(square, find(red))))))",
        ),
        (
            "what colour is the circle that is nearest to the grey thing",
            "color(unique(closest_among(find(circle), find(gray))))",
        ),
        (
            "Is there an orange square to the right of red?",
            "exists(and(filter(square, find(orange)), relate(right, find(red))))",
        ),
        (
            "Are there fewer squares than circles?",
            "fewer(count(find(square)), count(find(circle)))",
        ),
        (
            "How many things are either above blue or in the left half of the image?",
            "count(or(relate(above, find(blue)), half(left)))",
        ),
    ],
)
def test_peoples_wordings(text, program):
    assert list(map(str, GRAMMAR.readings(text))) == [program]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("How many circles are partly left of the red object?", "'partly'"),
        ("How many circles are left of the purple object?", "'purple'"),
        ("How many circles are left of?", "no question"),
        ("", "no question"),
        ("How many circles are " + "left of the square " * 100, "longer than"),
        ("How many circles are " + "left of the square " * 20 + "and above red " * 12, "too many"),
    ],
)
def test_what_it_cannot_read_is_declined(text, reason):
    assert reason in GRAMMAR.readings(text)


def test_an_ambiguous_question_keeps_each_reading():
    text = "How many objects are left of the square above red and below blue?"
    assert set(map(str, readings := GRAMMAR.readings(text))) == {
        "count(and(relate(below, find(blue)), relate(left, filter(square, relate(above, find(red))))))",  # noqa: E501
        "count(relate(left, and(filter(square, relate(below, find(blue))), relate(above, find(red)))))",  # noqa: E501
    }
    assert sum(readings.values()) == pytest.approx(1)


def test_a_worlds_own_word_is_no_synonym():
    readings = compositional_grammar(("red",), ("box", "square")).readings("Is there a box?")
    assert list(map(str, readings)) == ["exists(find(box))"]


def small(**options):
    rules = {
        "question": [Rule("any {set}", lambda some: call("exists", some), family="any")],
        "set": [
            Rule("{name}", lambda name: call("find", name), 4),
            Rule("near {set}", lambda one: call("closest", one), 2, hops=1),
            Rule(
                "with {set} {set}",
                lambda a, b: call("or", call("closest", a), call("closest", b)),
                hops=1,
            ),
        ],
        "name": [*words("red"), Rule("blue", lambda: "blue", 3)],
    }
    return Phrases(rules, **options)


def test_sampling_at_a_depth_is_the_grammar_conditioned_on_it():
    generator, grammar = Random(0), small()

    def plain(symbol):
        rules = grammar.rules[symbol]
        [rule] = generator.choices(rules, [rule.weight for rule in rules])
        return rule.meaning(*map(plain, rule.slots))

    theirs = Counter(p for p in (plain("question") for _ in range(20_000)) if p.depth == 2)
    ours = Counter(grammar.sample("any", 2, generator).program for _ in range(4000))
    common = [program for program, count in (ours + theirs).items() if count > 30]
    assert len(common) > 10
    assert (
        stats.chi2_contingency([[own[p] for p in common] for own in (ours, theirs)]).pvalue > 0.001
    )


def test_the_posterior_is_the_prior_times_the_likelihood():
    grammar = small(wording=Wording({"red": "blue"}, frozenset(["um"]), slip=0.1))
    readings = {str(p): weight for p, weight in grammar.readings("any um near red um").items()}
    red, blue = 1 / 4, 3 / 4 * 0.1
    assert readings == pytest.approx(
        {
            "exists(closest(find(red)))": red / (red + blue),
            "exists(closest(find(blue)))": blue / (red + blue),
        }
    )


def test_questions_are_drawn_once_and_kept_whole(monkeypatch):
    monkeypatch.setattr("sortofclevr.datasets.suites.generated.BLOCK", 64)

    def opened(settings):
        opening._first.cache_clear()
        suite = opening.open_suite(f"programs:split=deeper,{settings}", Store.at("runs"))
        opening._first.cache_clear()
        return suite

    drawn = Programs(split="deeper", images=7)
    assert opened("images=7").digest == drawn.digest != opened("images=7,seed=1").digest
    monkeypatch.setattr(Programs, "_draw", None)
    again = opened("images=7")
    assert again.digest == drawn.digest and again.questions.tags == drawn.questions.tags
    assert again.questions.programs == drawn.questions.programs
