"""What a user does on a page."""

from playwright.sync_api import TimeoutError, expect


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
    field = page.get_by_label(label).and_(page.locator("input, textarea"))
    field.fill(str(value))
    field.press("Enter")
    settle(page)


def visit(page, name):
    """By its link in the sidebar, which may be folded away."""
    settle(page)
    if not (link := page.get_by_test_id("stSidebar").get_by_role("link", name=name)).is_visible():
        page.get_by_text("More", exact=True).click()
    link.click()
