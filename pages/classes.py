"""The address that the Findings page's table of classes had in the first release."""

import streamlit as st

st.switch_page("pages/findings.py", query_params=st.query_params.to_dict())
