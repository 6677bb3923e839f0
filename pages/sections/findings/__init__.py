"""Sections of the Findings page."""
