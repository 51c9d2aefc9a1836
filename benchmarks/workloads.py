"""The benchmark problems, built from public corpora and cached on disk.

The text corpora are NLTK's (`python -m nltk.downloader brown conll2000 movie_reviews reuters
dependency_treebank ppattach`).
Fashion-MNIST is read from FASHION_MNIST, by default where Debian's dataset-fashion-mnist puts it.
"""

import gzip
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from nltk import corpus
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

CACHE = Path(os.environ.get("FASTMAXENT_BENCHMARK_CACHE", Path(__file__).parent / ".cache"))


@dataclass(frozen=True)
class Workload:
    """A training set, its inverse penalty strength and, for some, a test set."""

    X: Any
    y: np.ndarray
    C: float
    X_test: Any = None
    y_test: np.ndarray | None = None
    l1_ratio: float = 0.0
    weights: np.ndarray | None = None


def _window(items: Sequence[str], at: int) -> list[str]:
    return [items[i] if 0 <= i < len(items) else "<pad>" for i in range(at - 2, at + 3)]


def _ngrams(name: str, window: list[str], n: int, starts: range) -> list[str]:
    return [f"{name}{n}[{i - 2}]={' '.join(window[i : i + n])}" for i in starts]


def _word_features(words: Sequence[str], at: int) -> list[str]:
    window = [word.lower() for word in _window(words, at)]
    return _ngrams("w", window, 1, range(5)) + _ngrams("w", window, 2, range(1, 3))


def chunk_events(part: str) -> Iterator[tuple[list[str], str]]:
    """Yield the features and chunk tag of each token in CoNLL-2000's "train" or "test" part."""
    for sentence in corpus.conll2000.iob_sents(f"{part}.txt"):
        words, tags, labels = zip(*sentence, strict=True)
        for at, label in enumerate(labels):
            features = _word_features(words, at)
            for n in (1, 2, 3):
                features += _ngrams("t", _window(tags, at), n, range(6 - n))
            yield features, label


def brown_events() -> Iterator[tuple[list[str], bool]]:
    """Yield the features of each token in the Brown corpus, and whether it is a noun."""
    for sentence in corpus.brown.tagged_sents():
        words, tags = zip(*sentence, strict=True)
        for at, word in enumerate(words):
            features = _word_features(words, at)
            for n in (1, 2, 3):
                features += [f"prefix{n}={word[:n].lower()}", f"suffix{n}={word[-n:].lower()}"]
            features += ["capital"] * word[0].isupper() + ["digit"] * any(map(str.isdigit, word))
            yield features, tags[at].startswith("N")


def _indicators() -> CountVectorizer:
    return CountVectorizer(analyzer=list, binary=True, dtype=np.float64)


def _chunk() -> Workload:
    rows, labels = zip(*chunk_events("train"), strict=True)
    test_rows, test_labels = zip(*chunk_events("test"), strict=True)
    vectorizer = _indicators()
    X = vectorizer.fit_transform(rows).sorted_indices()
    classes, y = np.unique(labels, return_inverse=True)
    code = {label: k for k, label in enumerate(classes)}
    y_test = np.array([code.get(label, -1) for label in test_labels])
    return Workload(X, y, 1.0, vectorizer.transform(test_rows), y_test)


def _brown() -> Workload:
    rows, labels = zip(*brown_events(), strict=True)
    return Workload(_indicators().fit_transform(rows).sorted_indices(), np.array(labels, int), 1.0)


def _tfidf(reader: Any, files: list[str], C: float, longest_ngram: int) -> Workload:
    X = TfidfVectorizer(ngram_range=(1, longest_ngram)).fit_transform(map(reader.raw, files))
    _, y = np.unique([reader.categories(file)[0] for file in files], return_inverse=True)
    return Workload(X.sorted_indices(), y, C)


def _reviews() -> Workload:
    return _tfidf(corpus.movie_reviews, corpus.movie_reviews.fileids(), 100.0, 3)


def _reuters() -> Workload:
    files = [file for file in corpus.reuters.fileids() if len(corpus.reuters.categories(file)) == 1]
    return _tfidf(corpus.reuters, files, 10.0, 1)


def _fashion() -> Workload:
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))

    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    X = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784) / 255
    return Workload(X, read("train-labels-idx1-ubyte.gz", 8).astype(int), 0.1)


def _table() -> Workload:
    """Generate 500,000 rows of 100 correlated columns: skewed, binary and normal; unscaled."""
    rng = np.random.default_rng(0)
    n, d = 500_000, 100
    X = rng.normal(size=(n, 10)) @ rng.normal(size=(10, d)) / 3 + 0.3 * rng.normal(size=(n, d))
    X[:, :20] = np.exp(X[:, :20] / 2)
    X[:, 20:40] = X[:, 20:40] > 1
    scores = X @ rng.normal(size=d) / 3
    y = rng.random(n) < expit(scores - scores.mean() - 1)
    X[:, 40:] += rng.uniform(0, 5, d - 40)
    X[:, 40:] *= 10 ** rng.uniform(-2, 4, d - 40)
    return Workload(X, y.astype(int), 1.0)


def heads() -> tuple[Any, np.ndarray, np.ndarray]:
    """Return F, y and groups: each token of the dependency treebank picks its head."""
    rows, y, groups = [], [], list[int]()
    for graph in corpus.dependency_treebank.parsed_sents():
        nodes = [graph.nodes[i] for i in sorted(graph.nodes)]
        words, tags = [str(node["word"]).lower() for node in nodes], [node["tag"] for node in nodes]
        for child in range(1, len(nodes)):
            example = groups[-1] + 1 if groups else 0
            for head in (head for head in range(len(nodes)) if head != child):
                span = max(-6, min(6, head - child)) if head else "root"
                pair = f"{tags[head]} {tags[child]}"
                rows.append([
                    f"d {span}", f"tt {pair}", f"ttd {pair} {span}", f"ttb {pair} {tags[head - 1]}",
                    f"wt {words[head]} {tags[child]}",
                    f"tw {tags[head]} {words[child]} {head < child}",
                ])  # fmt: skip
                y.append(head == nodes[child]["head"])
                groups.append(example)
    return _indicators().fit_transform(rows).sorted_indices(), np.array(y, float), np.array(groups)


BUILDERS: dict[str, Callable[[], Workload]] = {
    "chunk": _chunk,
    "brown": _brown,
    "reviews": _reviews,
    "reuters": _reuters,
    "fashion": _fashion,
    "table": _table,
}


def cached(name: str, build: Callable[[], Any]) -> Any:
    """Return what `build` does, from disk if it has been built before."""
    path = CACHE / f"{name}.joblib"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        joblib.dump(build(), path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)
    return joblib.load(path)


def load(name: str) -> Workload:
    """Return a workload, building it on first use."""
    return cached(name, BUILDERS[name])
