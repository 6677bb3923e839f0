"""A language model and a prompt, as a classifier."""
