"""Results for people: their wording, tables, plots and the report."""
