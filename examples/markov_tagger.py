"""A maximum-entropy Markov tagger with beam search, built on `fastmaxent.core` alone.

It learns to tell the kinds of Python token apart, on the standard library's own source.
"""

import argparse
import inspect
import keyword
import textwrap
import tokenize
from collections.abc import Iterator
from io import StringIO
from types import ModuleType

import numpy as np
from scipy.sparse import csr_array

from fastmaxent import core

Sentence = list[tuple[str, str]]


def features(words: list[str], at: int, previous_tag: str) -> list[str]:
    """Describe a word, given the tag before it."""
    word = words[at]
    return [
        f"word={word}",
        f"first={word[0]}",
        f"last={word[-1]}",
        f"next={words[at + 1 : at + 2]}",
        f"previous tag={previous_tag}",
    ]


class Tagger:
    """Models P(tag | the words, the previous tag)."""

    def __init__(self, sentences: list[Sentence]) -> None:
        self.tags = sorted({tag for sentence in sentences for _, tag in sentence})
        self.columns: dict[str, int] = {}
        indices, starts, y = [], [0], []
        for sentence in sentences:
            words, tags = map(list, zip(*sentence, strict=True))
            for at, tag in enumerate(tags):
                for name in features(words, at, tags[at - 1] if at else "start"):
                    indices.append(self.columns.setdefault(name, len(self.columns)))
                starts.append(len(indices))
                y.append(self.tags.index(tag))
        X = csr_array((np.ones(len(indices)), indices, starts))
        problem = core.Problem(X, y, C=10.0, fit_intercept=True)
        w, _ = core.minimize(problem, tol=1e-4)
        self.coef, self.intercept = problem.unpack(w)

    def log_probabilities(self, names: list[str]) -> np.ndarray:
        """Return log P(tag) for each tag."""
        known = [self.columns[name] for name in names if name in self.columns]
        scores = self.coef[:, known].sum(axis=1) + self.intercept
        return scores - core.log_sum_exp(scores)

    def tag(self, words: list[str], width: int = 3) -> list[str]:
        """Return the likeliest tags that a beam of this width finds."""
        beam: list[tuple[float, list[str]]] = [(0.0, ["start"])]
        for at in range(len(words)):
            grown = []
            for score, tags in beam:
                log_p = self.log_probabilities(features(words, at, tags[-1]))
                grown += [
                    (score + p, [*tags, tag]) for p, tag in zip(log_p, self.tags, strict=True)
                ]
            beam = sorted(grown, reverse=True)[:width]
        return beam[0][1][1:]


def tagged_lines(module: ModuleType) -> Iterator[Sentence]:
    """Yield each statement of a module as (token, kind) pairs."""
    sentence: Sentence = []
    for token in tokenize.generate_tokens(StringIO(inspect.getsource(module)).readline):
        if token.string.strip():
            kind = "KEYWORD" if keyword.iskeyword(token.string) else tokenize.tok_name[token.type]
            sentence.append((token.string, kind))
        elif token.type == tokenize.NEWLINE and sentence:
            yield sentence
            sentence = []


tagger, held_out = Tagger(list(tagged_lines(argparse))), list(tagged_lines(textwrap))
right = [
    guess == tag
    for sentence in held_out
    for guess, (_, tag) in zip(tagger.tag([word for word, _ in sentence]), sentence, strict=True)
]
print(f"held-out accuracy {np.mean(right):.1%} on {len(right):,} tokens")
