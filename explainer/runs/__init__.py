"""A stored run: naming, writing, reading and ranking it."""
