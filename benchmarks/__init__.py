"""Measurements on real models and data. Run each as `python -m benchmarks.NAME`."""
