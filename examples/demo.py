"""Guess which package of Python's standard library a line of code comes from."""

import sysconfig
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split

import fastmaxent as fm

PACKAGES = (
    "asyncio", "collections", "concurrent", "ctypes", "email", "html", "http", "importlib", "json",
    "logging", "multiprocessing", "re", "unittest", "urllib", "wsgiref", "xml", "xmlrpc",
)  # fmt: skip

# Each distinct line counts once, so that none is both trained on and held out.
package_of = {
    line.strip(): package
    for package in PACKAGES
    for path in sorted(Path(sysconfig.get_path("stdlib"), package).rglob("*.py"))
    for line in path.read_text("utf-8", "replace").splitlines()
    if len(line.strip()) >= 20
}
lines, held_lines, y, held_y = train_test_split(
    list(package_of), list(package_of.values()), test_size=0.2, random_state=0
)
words = CountVectorizer(
    token_pattern=r"[^\W_]+|\S", ngram_range=(1, 2), binary=True, dtype=np.float32
)
X = words.fit_transform(lines)

model = fm.LogisticRegression()
began = time.perf_counter()
model.fit(X, y)
seconds = time.perf_counter() - began

print(f"{X.shape[0]:,} lines, {X.shape[1]:,} features, {len(model.classes_)} packages")
print(f"weights:           {model.coef_.size:,}")
print(f"time to fit:       {seconds:.2f} s ({model.result_.solver})")
print(f"certified gap:     {model.result_.gap:.1e}")
print(f"held-out accuracy: {model.score(words.transform(held_lines), held_y):.1%}")
