"""Sections of the Repair page."""
