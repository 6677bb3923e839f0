"""The dashboard. Streamlit serves each file here as a page, and ignores the folders.

Imports point down this list: the pages, `sections`, `shell`, `widgets`, `state`.
"""
