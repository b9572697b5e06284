import gzip
from pathlib import Path

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors

from sortofclevr.bayesian.language.vectors import read_vectors, train_vectors
from sortofclevr.bayesian.language.word2vec import WordVectorKernel
from sortofclevr.datasets.sort_of_clevr.families import template_grammar
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr
from sortofclevr.harness import InputError, run

GRAMMAR = template_grammar(SortOfClevr().colors)
TEXTS = [question.text for question in GRAMMAR.questions]
NUMBERS = np.random.RandomState(0).randint(-99, 99, (len(GRAMMAR.words), 8)) / 8
LINES = [" ".join([word, *map(str, row)]) for word, row in zip(GRAMMAR.words, NUMBERS, strict=True)]
HEADER = f"{len(LINES)} 8"


def infer(texts, samples=None, vectors=None):
    kernel = WordVectorKernel(GRAMMAR, vectors or train_vectors(GRAMMAR), 1e-4)
    return kernel.infer(texts, torch.arange(len(texts)), samples)


def test_enumeration_is_certain_of_every_meaning():
    readings = infer(TEXTS)
    assert torch.equal(readings.program_of, GRAMMAR.meanings)
    assert (readings.weights == 1).all()


def test_the_papers_100_samples_miss_as_often_as_chance_says():
    readings = infer(TEXTS * 100, samples=100)
    right = readings.program_of == GRAMMAR.meanings.repeat(100)[readings.question_of]
    assert readings.weights[right].sum() / 7200 == pytest.approx(1 - (71 / 72) ** 100, abs=0.025)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("What is the shape of the purple object?", "'purple'"),
        ("Is the red object on the right?", "'right'"),
        ("Is the red object on the top left?", "worded"),
        ("?", "no words"),
    ],
)
def test_a_question_outside_the_language_is_declined(text, reason):
    readings = infer([TEXTS[0], text])
    assert readings.question_of.tolist() == [0]
    assert reason in readings.declined[1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("word2vec.txt", "\n".join([HEADER, *LINES]).encode()),
        ("glove.txt", "\n".join(LINES).encode()),
        ("windows.vec", "\r\n".join([HEADER, *LINES, ""]).encode("utf-8-sig")),
        ("capitals.txt", "\n".join(LINES).title().encode()),
        ("twitter.txt", "\n".join([*LINES, "\x85" + " 1" * 8]).encode()),
        ("small.txt.gz", gzip.compress("\n".join(LINES).encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_vectors_are_read_as_people_save_them(name, content):
    Path(name).write_bytes(content)
    vectors = read_vectors(Path(name))
    assert np.array_equal([vectors[word] for word in GRAMMAR.words], NUMBERS)


def test_a_binary_file_without_stop_words_answers_everything():
    kept = [n for n, word in enumerate(GRAMMAR.words) if word not in ("of", "a", "to")]
    vectors = KeyedVectors(8)
    vectors.add_vectors([GRAMMAR.words[n] for n in kept], NUMBERS[kept])
    vectors.save_word2vec_format("news.bin", binary=True)
    assert (
        run(
            "bayesian-true-scene",
            params={"vectors": "news.bin"},
            suite="standard:split=validation",
            limit=20,
        ).accuracy[0]
        == 1
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n".join(line for line in LINES if line.split()[0] not in ("red", "blue")), "blue, red"),
        ("these are not\nvectors at all\n", "not in word2vec or GloVe format"),
        ("\n".join([*LINES[:3], LINES[3] + " 1", *LINES[4:]]), "not in word2vec"),
        ("", "not in word2vec"),
        ("\n\n".join(LINES), "no empty line"),
        ("\n".join(LINES).replace(" ", "\t"), "single spaces"),
    ],
    ids=["colours missing", "prose", "ragged", "empty", "spaced", "tabs"],
)
def test_unusable_vectors_are_refused(content, message):
    Path("vectors.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        run("bayesian", params={"vectors": "vectors.txt"})
