"""The demo: a real sentiment model on the review sentences that ship with the package."""

from pathlib import Path

NAME = "demo"
MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CORPUS = Path(__file__).parents[1] / "data" / "reviews.csv"
