"""Taking a reliance out of a model."""
