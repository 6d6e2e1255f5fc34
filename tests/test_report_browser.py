"""The page in a real browser."""

import shutil

import pytest

QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("run", ["full_run", "grid_run"])
def test_the_page_loads_alone_with_no_errors_and_no_requests(browser, run, width, request, tmp_path):
    run = request.getfixturevalue(run)
    alone = shutil.copy(run.out / "report.html", tmp_path / "report.html")
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda sent: requests.append(sent.url))
    page.goto(alone.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")

    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert page.locator("h1").text_content() == run.results.config.title
    decoded = page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length")
    assert decoded == len(list((run.out / "figures").glob("*.png"))) > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    page.close()
