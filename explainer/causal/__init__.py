"""Editing texts, and measuring what the model then does."""
