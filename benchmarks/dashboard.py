"""The server's time for a click and for a slider move on the Concepts page, beside the page's first view."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer
from streamlit.testing.v1 import AppTest

from explainer import open_run

PAGE = Path(__file__).parents[1] / "pages" / "concepts.py"
# The page, timed from inside, so that the test harness's own work does not count.
TIMED = f"""
import runpy, time, streamlit as st
start = time.perf_counter()
runpy.run_path({str(PAGE)!r})
st.session_state["seconds"] = time.perf_counter() - start
"""


def main(run: str) -> None:
    opened = open_run(run)
    ids = opened.concepts(opened.classes[0])["id"]
    with TemporaryDirectory() as folder:
        # Links between pages need the page files beside the script.
        (Path(folder) / "pages").mkdir()
        for page in PAGE.parent.glob("[a-z]*.py"):
            (Path(folder) / "pages" / page.name).touch()
        (Path(folder) / "app.py").write_text(TIMED, encoding="utf-8")
        app = AppTest.from_file(Path(folder) / "app.py", default_timeout=60)

        def visit(**parameters: str) -> float:
            app.query_params.update(parameters)
            app.run()
            if app.exception:
                raise SystemExit(app.exception[0].message)
            return 1000 * app.session_state["seconds"]

        first = visit(run=run)
        stops = app.select_slider[0].options
        times = {
            "click": [visit(concept=concept_id) for concept_id in ids[1:31]],
            "slider move": [visit(threshold=stop) for stop in stops],
        }
    print(f"first view: {first:.0f} ms")
    for action, spent in times.items():
        print(f"{action}: median {median(spent):.0f} ms ({median(spent) / first:.2f} of it), most {max(spent):.0f} ms")
    print("heavy modules loaded:", [name for name in ("torch", "transformers", "umap") if name in sys.modules])


if __name__ == "__main__":
    typer.run(main)
