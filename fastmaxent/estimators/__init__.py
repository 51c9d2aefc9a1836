"""The scikit-learn estimators that users call. They hold no mathematics."""
