"""Reading a transformers network from its checkpoint, and running it with our own batches and hooks."""
