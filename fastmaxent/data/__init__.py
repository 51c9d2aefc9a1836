"""Validated training data, and the sums over its rows."""
