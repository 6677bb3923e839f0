"""What a user does on a page."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlparse

from playwright.sync_api import TimeoutError, expect

FOLDS_AT_REST = """bar => Promise.allSettled(
    [...bar.querySelectorAll("details")].flatMap(fold => fold.getAnimations()).map(animation => animation.finished)
).then(() => true)"""


def settle(page):
    """Wait until the server has redrawn the page after the last action."""
    page.wait_for_timeout(400)
    page.wait_for_selector("[data-test-script-state=notRunning]")


def choose(page, label, option, exact=True):
    """Pick from a menu. A menu closes when the page scrolls under it, so it is opened again if need be."""
    menu, wanted = page.get_by_role("combobox", name=label), page.get_by_role("option", name=option, exact=exact)
    expect(menu).to_be_visible()
    for attempts_left in (3, 2, 1, 0):
        menu.scroll_into_view_if_needed()
        settle(page)
        menu.click()
        try:
            wanted.click(timeout=5000)
            break
        except TimeoutError:
            if not attempts_left:
                raise
    page.mouse.click(640, 3)  # closes a menu that takes several choices; Escape would clear one that takes one
    settle(page)


def enter(page, label, value):
    """Type into a box. Streamlit keeps a replaced one, hidden, until the render ends."""
    field = page.get_by_label(label).and_(page.locator("input:visible, textarea:visible"))
    field.fill(str(value))
    field.press("Enter")
    settle(page)


def sidebar_link(page, name):
    """A page's link in the sidebar, unfolded if need be."""
    sidebar = page.get_by_test_id("stSidebar")
    sidebar.evaluate(FOLDS_AT_REST)
    if not (link := sidebar.get_by_role("link", name=name)).is_visible():
        sidebar.get_by_text("More", exact=True).click()
        expect(link).to_be_visible()
        sidebar.evaluate(FOLDS_AT_REST)
    return link


def visit(page, name):
    settle(page)
    sidebar_link(page, name).click()


def query(page):
    """The parameters in the browser's address bar."""
    return dict(parse_qsl(urlparse(page.evaluate("location.href")).query))


def download(page, button):
    """The name and the path of the file that this button gives."""
    with page.expect_download() as started:
        page.get_by_role("button", name=button).first.click()
    return started.value.suggested_filename, Path(started.value.path())


@contextmanager
def busy():
    """Meanwhile another process takes a whole core."""
    spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        spinner.kill()
        spinner.wait()


def delay_messages(page, milliseconds):
    """From the next load on, the browser hears the server this much later, as on a busy machine."""
    page.add_init_script(
        f"""const listen = WebSocket.prototype.addEventListener;
        WebSocket.prototype.addEventListener = function (type, heard) {{
            listen.call(this, type, type === "message" ? (event) => setTimeout(heard, {milliseconds}, event) : heard);
        }};"""
    )
