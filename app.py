"""The dashboard's entry point: `streamlit run app.py`.

Streamlit imports this file once to build the server, and then runs it as the script of the URL `/`.
"""

import streamlit as st

if __name__ == "__main__":
    st.switch_page("pages/concepts.py", query_params=st.query_params.to_dict())
else:
    from pages.shell.server import MIDDLEWARE, ROUTES, start_up

    app = st.App(__file__, routes=ROUTES, middleware=MIDDLEWARE, lifespan=start_up)
