"""The stages of a run in order, in this process or on Dask."""
