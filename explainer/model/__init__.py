"""Loading and running a model. Only this package and `training` touch a network or a tokenizer."""
