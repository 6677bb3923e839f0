"""Measurements on real models and data. Run each as `python -m benchmarks.NAME`; docs/performance.md has the figures."""
