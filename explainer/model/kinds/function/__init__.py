"""A black box: any function from texts to probabilities."""
