"""Sections of the Quality page."""
