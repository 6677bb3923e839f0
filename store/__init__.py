"""A run's two DuckDB files: their schema, and every SQL statement that touches them."""
