"""The page in a real browser."""

import shutil

import live_logs
import pytest

import fxt

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

HOSTILE = "<script>window.ran=1</script><img src=x onerror=ran=1>"
TAKER = {"alphas": fxt.imbalance, "threshold": 0.35, "latency_ns": "1ms", "fee_per_lot": 1.25}
MAKER = {
    "policy": fxt.Quote(bid="bid - position", ask="ask - position", size=1),
    "latency_ns": "1ms",
    "fee_per_lot": 0.25,
}
ROW_PLOTS = ["Net P&L against latency", "Net P&L against fees", "Fills", "Markouts"]
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(20_000, days=4)


@pytest.fixture(scope="module")
def sweep(data):
    grid = {"threshold": [0.2, 0.3, 0.4], "exit_threshold": [0, 0.1], "latency_ns": ["1ms", "100ms"]}
    return fxt.backtest(data, **TAKER, grid=grid)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no chromium on PATH; install it, as with apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def visit(browser):
    """Opens a page, checks that it is whole and asks for nothing, and returns it with the titles of its plots."""
    context, troubles = browser.new_context(offline=True), []

    def visit(path):
        page = context.new_page()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or troubles.append(sent.url))
        page.goto(path.as_uri())
        marks = ".js-line, .point, .hm image"
        page.wait_for_function(f"() => [...document.querySelectorAll('.plot')].every(p => p.querySelector('{marks}'))")
        return page, page.locator("figure h2").all_inner_texts()

    yield visit
    context.close()
    assert troubles == []


def test_a_calibration_is_drawn(visit, tmp_path):
    name, data = "<b>ES</b>", fxt.synthetic(20_000, days=1)
    orders = live_logs.requests(data, 200, seed=0, life=100 * live_logs.SECOND)
    tables = orders, live_logs.fills_of(data, orders, latency_ns="2ms", queue_model="front")
    fit = fxt.calibrate({name: data}, *(live_logs.named(table, name) for table in tables))
    fit.report(tmp_path / "fit.html")
    page, titles = visit(tmp_path / "fit.html")
    plots = ["Lots filled", "P&L before fees", "Time to fill", "Errors of time", "Markouts", "Agreement by latency"]
    assert titles == [f"{name}: {plot}" for plot in plots]
    assert page.locator(".verdict h2").inner_text().endswith("100% fill in both")
    assert page.locator("tr.chosen td").first.inner_text() == "front"


def test_a_grid_is_drawn(sweep, visit, tmp_path):
    sweep.report(tmp_path / "grid.html")
    page, titles = visit(tmp_path / "grid.html")
    pairs = ["threshold and exit_threshold", "threshold and latency_ns", "exit_threshold and latency_ns"]
    assert titles == ["Equity and drawdown", "Pareto frontier", *(f"Net P&L by {pair}" for pair in pairs), *ROW_PLOTS]
    assert page.locator("#rows tbody td").first.inner_text() == sweep.summary["cell"][sweep.best()].as_py()


def test_one_maker_is_drawn_under_both_queues_and_its_symbol_stays_text(data, visit, tmp_path):
    table = data.to_arrow().replace_schema_metadata()
    table = table.drop_columns([name for name in table.column_names if name == "symbol"])
    named = fxt.load(table.append_column("symbol", [[HOSTILE] * len(table)]), tick_size=0.25, multiplier=50)
    fxt.backtest(named, **MAKER).report(tmp_path / "maker.html")
    page, titles = visit(tmp_path / "maker.html")
    assert titles == ["Equity and drawdown", "Place in the queue", *ROW_PLOTS]
    assert page.locator("h1").inner_text() == page.title() == f"{HOSTILE} backtest report"
    assert page.evaluate("window.ran") is None


def test_cells_and_parameters_stay_text(data, visit, tmp_path):
    cell, param = "<script>ran=1</script><b>%{x}$a$", "</script><a href='x'>%{y}"
    result = fxt.backtest(data, **TAKER, params={param: 0}, grid={param: [1, 2]})
    result.summary = result.summary.set_column(0, "cell", [[cell, "other"]])  # a sweep refuses such a name
    result.report(tmp_path / "names.html")
    page, titles = visit(tmp_path / "names.html")
    assert titles == ["Equity and drawdown", "Pareto frontier", f"Net P&L by {param}", *ROW_PLOTS]
    assert page.locator("#rows tbody td").first.inner_text() == cell
    assert {cell, param} <= set(page.locator(".legendtext, .xtitle").all_text_contents())
    assert page.evaluate("window.ran") is None


def test_a_portfolio_is_drawn_by_instrument_and_its_names_stay_text(data, visit, tmp_path):
    result = fxt.backtest({HOSTILE: data, "$b$ %{x}": fxt.synthetic(9000, days=4, seed=1)}, **TAKER)
    result.report(tmp_path / "portfolio.html")
    page, titles = visit(tmp_path / "portfolio.html")
    assert titles[3:] == [f"{plot} of {name}" for name in (HOSTILE, "$b$ %{x}") for plot in ("Fills", "Markouts")]
    assert page.locator("#instruments td:first-child").all_inner_texts() == [HOSTILE, "$b$ %{x}"]
    assert page.evaluate("window.ran") is None
