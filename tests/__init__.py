"""A package, so that tests/explainer and tests/store never stand in for the real ones."""
