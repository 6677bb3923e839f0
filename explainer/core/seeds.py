"""Digests and random streams that are the same in every process."""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    """Hash JSON values to 32 hex digits."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """A random generator for one purpose, so that no draw depends on what was drawn for another."""
    return np.random.default_rng(int(digest(seed, *purpose), 16))
