"""Iris three ways: logistic regression, and maximum entropy on numbers and on buckets of them."""

from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

import fastmaxent as fm

iris = load_iris()
rows = [dict(zip(iris.feature_names, row, strict=True)) for row in iris.data.tolist()]

# The first two are the same model: softmax regression is maximum entropy with f = x · [y = k].
for name, model, X in (
    ("logistic regression", fm.LogisticRegression(), iris.data),
    ("maximum entropy, continuous", fm.MaxEntClassifier(), rows),
    ("maximum entropy, 3 buckets", fm.MaxEntClassifier(n_bins=3), rows),
):
    print(f"{name:28} {cross_val_score(model, X, iris.target).mean():.1%}")

bucketed = fm.MaxEntClassifier(n_bins=3).fit(rows, iris.target_names[iris.target])
for feature, species, weight in bucketed.most_informative_features(3):
    print(f"{weight:+.2f} for {species} given {feature}")
