"""Judging a run: the model's accuracy, the concepts' quality, and warnings."""
