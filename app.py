"""The dashboard's entry point: `streamlit run app.py`. It opens the Concepts page."""

import streamlit as st

st.switch_page("pages/concepts.py", query_params=st.query_params.to_dict())
