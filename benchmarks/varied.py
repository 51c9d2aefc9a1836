"""Problems of other kinds than the race's, from other features and labels of the same corpora."""

from collections.abc import Callable
from itertools import islice

import numpy as np
from nltk import corpus
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer

from . import workloads
from .workloads import Workload


def _numbered(labels: object) -> np.ndarray:
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def _reviews(vectorizer: CountVectorizer) -> Workload:
    files = corpus.movie_reviews.fileids()
    X = vectorizer.fit_transform(map(corpus.movie_reviews.raw, files)).sorted_indices()
    return Workload(X, _numbered([file[:3] for file in files]), 1.0)


def _characters() -> Workload:
    """Review polarity from raw counts of character 2- and 3-grams."""
    return _reviews(CountVectorizer(analyzer="char", ngram_range=(2, 3), dtype=np.float64))


def _wide() -> Workload:
    """Review polarity from the tf-idf of 6,000 words, held densely."""
    task = _reviews(TfidfVectorizer(max_features=6000))
    return Workload(task.X.toarray(), task.y, 1.0)


def _hashed() -> Workload:
    """The genre of a Brown sentence, from its words hashed with signs into 65,536 columns."""
    genres = corpus.brown.categories()
    pairs = [(" ".join(s), genre) for genre in genres for s in corpus.brown.sents(categories=genre)]
    texts, labels = zip(*pairs, strict=True)
    return Workload(HashingVectorizer(n_features=2**16).transform(texts), _numbered(labels), 1.0)


def _tags() -> Workload:
    """The full tag of every 30th Brown token, from its spelling and the word before."""
    tokens = list(corpus.brown.tagged_words())
    rows = [
        {"word": word.lower(), "end": word[-2:], "first": word[0], "before": before.lower()}
        for (before, _), (word, _) in zip(tokens[:-1:30], tokens[1::30], strict=True)
    ]
    labels = [tag for _, tag in islice(tokens, 1, None, 30)]
    return Workload(
        _with_narrow_indices(DictVectorizer().fit_transform(rows)), _numbered(labels), 1.0
    )


def _rare() -> Workload:
    """Whether a token of chunk starts a subordinate clause, as 1% do."""
    task = workloads.load("chunk")
    shares = np.bincount(task.y) / len(task.y)
    return Workload(task.X, (task.y == np.abs(shares - 0.01).argmin()).astype(int), 1.0)


def _single() -> Workload:
    """20,000 Fashion-MNIST images through 256 random rectified units, in float32."""
    task = workloads.load("fashion")
    X = np.maximum(task.X[:20_000] @ np.random.default_rng(0).normal(size=(784, 256)) / 14, 0)
    return Workload(X.astype(np.float32), task.y[:20_000], 1.0)


def _weighted() -> Workload:
    """Prepositional-phrase attachment, with log-normal weights that span six decades."""
    cases = list(corpus.ppattach.attachments("training"))
    rows = [
        {key: getattr(case, key) for key in ("verb", "noun1", "prep", "noun2")} for case in cases
    ]
    X = _with_narrow_indices(DictVectorizer().fit_transform(rows))
    weights = np.random.default_rng(0).lognormal(0, 1.8, len(rows))
    return Workload(X, _numbered([case.attachment for case in cases]), 1.0, weights=weights)


def _with_narrow_indices(X: csr_matrix) -> csr_matrix:
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X


BUILDERS: dict[str, Callable[[], Workload]] = {
    "characters": _characters,
    "hashed": _hashed,
    "tags": _tags,
    "rare": _rare,
    "wide": _wide,
    "single": _single,
    "weighted": _weighted,
}


def load(name: str) -> Workload:
    """Return a problem, building it on first use."""
    return workloads.cached(name, BUILDERS[name])
