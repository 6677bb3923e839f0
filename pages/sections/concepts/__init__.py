"""Sections of the Concepts page."""
