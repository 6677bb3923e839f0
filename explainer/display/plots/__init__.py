"""Plots, as functions from results to figures."""
