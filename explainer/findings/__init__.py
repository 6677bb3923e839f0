"""What a model relies on, and what it should not: screened, measured beside controls, grouped and judged."""
