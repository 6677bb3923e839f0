"""The dashboard: one thin file per page. What they share is in `shared`, which Streamlit does not list."""
