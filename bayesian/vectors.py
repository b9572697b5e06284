"""Word vectors: trained on the grammar's own questions, or read from the user's file."""

import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from ..datasets.errors import InputError
from ..datasets.questions import Grammar, tokenize

Vectors = Mapping[str, np.ndarray]


@cache
def train_vectors(grammar: Grammar) -> Vectors:
    """One worker and a fixed seed give the same vectors in every process."""
    from gensim.models import Word2Vec

    sentences = [list(tokenize(question.text)) for question in grammar.questions]
    model = Word2Vec(sentences, vector_size=32, min_count=1, sample=0, sg=1, workers=1, seed=0)
    return {word: model.wv[word] for word in grammar.words}


def read_vectors(path: Path) -> Vectors:
    """word2vec's text or binary (`.bin`) format, or GloVe's; each may be compressed.

    Words are put in lower case. Where that makes two alike, the one that already was wins.
    """
    from gensim.models import KeyedVectors
    from gensim.utils import open as open_compressed

    try:
        with open_compressed(str(path), "rb") as file:
            first_line = file.readline(100).split()
        loaded = KeyedVectors.load_word2vec_format(
            str(path),
            binary=".bin" in path.suffixes,
            no_header=len(first_line) != 2,
            encoding="utf-8-sig",
        )
    except OSError as error:
        raise InputError(f"Cannot read the vectors in {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError, TypeError, IndexError, zlib.error) as error:
        raise InputError(
            f"{path} is not in word2vec or GloVe format ({str(error)[:80]}). Each line must be a "
            "word and its numbers, separated by spaces; a binary file's name must end in .bin."
        ) from None
    words = sorted(loaded.key_to_index, key=str.islower)
    return {word.lower(): loaded[word] for word in words}
