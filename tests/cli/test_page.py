"""The status page, in headless Chromium."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from harness import PATIENCE_SECONDS, TOPIC, Broker, Service, event, snapshot
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

Start = Callable[..., Service]

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
TOKEN = "a-token-for-the-page-test"
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "install the package chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """Fails the test on a script's error, a breach of the policy, or a request to another host."""
    faults: list[str] = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def orders(broker: Broker, run_command: list[str], start: Start) -> Start:
    """Starts a service with 25 orders, of which the first has markup for a client."""
    broker.produce(snapshot({"client": MARKUP}, *({"status": "LATE" if n > 22 else "NEW"} for n in range(2, 26))))

    def start_service(*flags: str) -> Service:
        service = start(*run_command, *flags)
        service.wait_for_ok("/readyz")
        return service

    return start_service


def column(page: Page, number: int) -> Locator:
    return page.locator(f"#panel td:nth-child({number})")


def test_the_demo_at_a_glance(page: Page, start: Start) -> None:
    demo = start("demo")
    assert "default-src 'none'" in demo.get("/").headers["Content-Security-Policy"]
    assert demo.get("/page/absent.js").status == 404
    page.goto(demo.url)
    expect(page.locator("#state")).to_have_text("Fresh")
    expect(page.locator("#lag-chart .area.connector")).to_be_attached()
    expect(page.locator("#rate-chart .area")).to_be_attached()
    expect(page.locator("#partitions")).to_contain_text("viewkeeper_heartbeat")

    page.get_by_role("link", name="open_parcels").click()
    expect(page.locator(".plan .name")).to_have_text(["volumes", "orders", "join", "open_parcels"])
    expect(page.locator(".plan .arrow")).to_have_count(3)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)

    demo.stop()
    expect(page.locator("#state")).to_have_text("No answer")


def test_rows_are_paged_and_filtered_and_stay_text(page: Page, orders: Start) -> None:
    page.goto(orders().url + "/#view=order_list&tab=rows")
    expect(column(page, 1)).to_have_text([str(n) for n in range(1, 11)])
    expect(column(page, 2).first).to_have_text(MARKUP)
    expect(page.locator("#panel img, #panel b")).to_have_count(0)

    for first, last in ((11, 20), (21, 25)):
        page.get_by_role("button", name="Next").click()
        expect(column(page, 1)).to_have_text([str(n) for n in range(first, last + 1)])
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    page.get_by_role("button", name="Previous").click()
    expect(column(page, 1).first).to_have_text("11")

    def add_filter(name: str, value: str) -> None:
        page.get_by_label("Column").select_option(name)
        page.get_by_label("Value").fill(value)
        page.get_by_role("button", name="Add filter").click()

    add_filter("status", "LATE")
    expect(column(page, 1)).to_have_text(["23", "24", "25"])
    add_filter("id", MARKUP)
    expect(page.locator("#panel .fault")).to_contain_text("integer")
    page.get_by_role("button", name=f"id = {MARKUP}").click()
    expect(column(page, 1)).to_have_count(3)


def test_numbers_keep_their_digits(page: Page, orders: Start) -> None:
    with Path("schema.sql").open("a") as schema:
        schema.write(
            "CREATE MATERIALIZED VIEW exact AS SELECT id, 9007199254740992 + id AS big, 1.10 AS d FROM orders;"
        )
    page.goto(orders().url + "/#view=exact&tab=rows")
    expect(page.locator("#panel tbody tr").first.locator("td")).to_have_text(["1", "9007199254740993", "1.10"])


def test_errors_say_what_to_do(page: Page, broker: Broker, orders: Start) -> None:
    page.goto(orders().url)
    expect(page.locator("#state")).to_have_text("Idle or stalled")
    expect(page.locator("#hint")).to_contain_text("viewkeeper_heartbeat")
    broker.produce([event(30, 20, parcels=0)])
    expect(page.locator("#errors")).to_contain_text("view shares at id = 30: division by zero")
    expect(page.locator("#errors")).to_contain_text("when the source's rows are corrected")
    broker.produce([event(30, 21, op="u"), "not an event"])
    expect(page.locator("#errors")).to_be_hidden()
    expect(page.locator("#state")).to_have_text("Applying has stopped")
    expect(page.locator("#cause")).to_contain_text("partition 0 offset 27")


def test_the_live_feed_behind_a_token(page: Page, broker: Broker, orders: Start) -> None:
    Path("token").write_text(TOKEN)
    page.goto(orders("--token-file", "token").url + "/#view=order_list&tab=feed")

    def sign_in(token: str) -> None:
        page.get_by_label("Bearer token").fill(token)
        page.get_by_role("button", name="Open").click()

    sign_in("not-the-token")
    expect(page.get_by_role("alert")).to_have_text("That token was refused.")
    expect(page.locator("#status")).to_be_hidden()
    sign_in(TOKEN)
    expect(page.locator("#panel")).to_contain_text("Waiting for changes")
    broker.produce([event(2, 20, op="u", client=MARKUP)])
    expect(page.locator("#panel del")).to_have_text("ann")
    expect(page.locator("#panel ins")).to_have_text(MARKUP)
    expect(page.locator("#panel img, #panel b")).to_have_count(0)

    page.get_by_role("button", name="Forget token").click()
    expect(page.get_by_label("Bearer token")).to_be_visible()


def test_skipped_records_and_their_views_are_shown(page: Page, broker: Broker, orders: Start) -> None:
    broker.produce([event(30, 20, parcels=MARKUP)])
    page.goto(orders("--skip-record", f"{TOPIC}:0:25").url)
    expect(page.locator("#skipped")).to_contain_text(f"{TOPIC}:0:25")
    expect(page.locator("#skipped")).to_contain_text("may be wrong: client_totals, order_list, shares")
    expect(page.locator("#view-list a").first).to_contain_text("unverified")
    expect(page.locator("#skipped img")).to_have_count(0)
