"""Word vectors: trained on the grammar's own questions, or read from the user's file."""

import re
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from ...datasets.errors import InputError
from ...datasets.language.grammar import Grammar, tokenize

Vectors = Mapping[str, np.ndarray]


@cache
def train_vectors(grammar: Grammar) -> Vectors:
    """One worker and a fixed seed give the same vectors in every process."""
    from gensim.models import Word2Vec

    sentences = [list(tokenize(text)) for text in grammar.texts]
    model = Word2Vec(sentences, vector_size=32, min_count=1, sample=0, sg=1, workers=1, seed=0)
    return {word: model.wv[word] for word in grammar.words}


def read_vectors(path: Path) -> Vectors:
    """word2vec's text or binary (`.bin`) format, or GloVe's; each may be compressed.

    Words are put in lower case. Where that makes two alike, the one that already was wins.
    """
    from gensim import utils
    from gensim.models import KeyedVectors

    binary = ".bin" in path.name.lower()
    try:
        with utils.open(str(path), "rb") as file:
            counted = re.fullmatch(rb"\W*\d+ \d+\s*", file.readline(100))  # GloVe has no such line
        loaded = KeyedVectors.load_word2vec_format(
            str(path), binary=binary, encoding="utf-8-sig", no_header=not counted
        )
        if not loaded.vector_size:
            raise ValueError("its first line has no numbers")
    except OSError as error:
        raise InputError(f"Cannot read the vectors in {path}: {error.strerror or error}.") from None
    except (ValueError, TypeError, EOFError, NameError, NotImplementedError, zlib.error) as error:
        raise InputError(
            f"{path} is not in word2vec or GloVe format: {str(error)[:80]}. Each line must be a "
            "word and its numbers, with single spaces between them and no empty line; a binary "
            "file's name must end in .bin."
        ) from None
    return {word.lower(): loaded[word] for word in sorted(loaded.key_to_index, key=str.islower)}
