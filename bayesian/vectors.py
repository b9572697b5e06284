"""Word vectors: trained on the grammar's own questions, or read from the user's file."""

import re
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

    sentences = [list(tokenize(text)) for text in grammar.texts]
    model = Word2Vec(sentences, vector_size=32, min_count=1, sample=0, sg=1, workers=1, seed=0)
    return {word: model.wv[word] for word in grammar.words}


def read_vectors(path: Path) -> Vectors:
    """word2vec's text or binary (`.bin`) format, or GloVe's; each may be compressed.

    Words are put in lower case. Where that makes two alike, the one that already was wins.
    """
    try:
        found = _read_binary(path) if ".bin" in path.name.lower() else _read_text(path)
    except OSError as error:
        raise InputError(f"Cannot read the vectors in {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is not in word2vec or GloVe format: {str(error)[:80]}. Each line must be a "
            "word and its numbers, separated by spaces; a binary file's name must end in .bin."
        ) from None
    if not found:
        raise InputError(f"There are no vectors in {path}.")
    return {word.lower(): found[word] for word in sorted(found, key=str.islower)}


def _read_binary(path: Path) -> Vectors:
    from gensim.models import KeyedVectors

    loaded = KeyedVectors.load_word2vec_format(str(path), binary=True)
    return dict(zip(loaded.index_to_key, loaded.vectors, strict=True))


def _read_text(path: Path) -> Vectors:
    """gensim's own reader stops at an empty row or a tab."""
    from gensim.utils import open as open_compressed

    found, size = {}, 0
    with open_compressed(str(path), encoding="utf-8-sig") as file:
        for number, line in enumerate(file, start=1):
            cells = line.split()
            if not cells or (not found and len(cells) == 2 and "".join(cells).isdecimal()):
                continue  # an empty row, or word2vec's header of two counts
            size = size or len(cells) - 1
            word = " ".join(cells[:-size])  # GloVe's larger files have words with spaces in them
            try:
                vector = np.array(cells[-size:], np.float32)
            except ValueError:
                vector = None
            if vector is None or not word or _ends_in_number(word):
                raise ValueError(f"line {number} is not a word followed by {size} numbers")
            found[word] = vector
    return found


def _ends_in_number(word: str) -> bool:
    return re.search(r" [-+]?[\d.]*\d([eE][-+]?\d+)?$", word) is not None
