"""Training a classifier: a quick fine-tune, or the paper's model. `trainer` calls the steps in order."""
