"""The page in Chromium and in Firefox."""

import base64
import re

import browsers
import live_logs
import numpy as np
import pytest
from browsers import PHONE
from dbn_sample import write_sample
from reports import Reverting
from selenium.webdriver import Keys
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.ui import Select

import fxt
from fxt._cli import main

pytestmark = pytest.mark.filterwarnings("ignore::fxt.FxtWarning")

HOSTILE = "</script><img src=x onerror=ran=1><b>%{x}$a$"
COSTS = {"latency_ns": "1ms", "fee_per_lot": 1.25, "maker_fee_per_lot": 0.25}
RATES, EDGES = [0.01, 0.05, 0.1, 0.2, 0.4], [0, 0.1, 0.2, 0.3]
# What sticks out of its card or the window, and the texts of a plot that touch or are cut off.
OVERLAPS = """
const box = one => one.getBoundingClientRect(), all = (within, selector) => [...within.querySelectorAll(selector)];
const inside = (a, b) =>
    a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
const pairs = (items, found) => items.forEach((a, k) => items.slice(0, k).forEach(b => {
  if (meet(box(a), box(b))) found.push([a.textContent.slice(0, 30), b.textContent.slice(0, 30)]);
}));
const found = [], root = document.documentElement;
if (root.scrollWidth > root.clientWidth) found.push('the page scrolls sideways');
pairs(all(document, '.card'), found);
for (const card of all(document, '.card')) {
  const parts = all(card, 'h2, h3, p, dt, dd, .tiles b, .controls :is(button, input, select), .scroll, .svg-container');
  const shown = parts.filter(part => box(part).width);
  found.push(...shown.filter(part => box(part).right > box(card).right).map(part => part.textContent.slice(0, 30)));
  pairs(shown, found);
}
for (const plot of all(document, '.plot')) {
  const texts = all(plot, 'text:not(:has(tspan.line)), tspan.line').filter(
      text => text.textContent && text.checkVisibility({opacityProperty: true}) && !text.closest('.hoverlayer'));
  found.push(...texts.filter(text => !inside(box(text), box(plot))).map(text => text.textContent));
  pairs(texts.filter(text => !/rotate\\(-?[1-8]\\d/.test(text.closest('text').getAttribute('transform'))), found);
}
return found;"""
BRIGHTNESS = """
const brightness = colour => colour.match(/\\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0);
const of = (selector, property) => [...document.querySelectorAll(selector)].map(
    one => brightness(getComputedStyle(one)[property]));
return {
  backgrounds: [...of('body, .card, .main-svg:first-child', 'backgroundColor')],
  texts: [...of('h1, dd, td', 'color'), ...of('.xtick text, .legendtext', 'fill')],
};"""


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox], ids=lambda start: start.__name__)
def running(request):
    with request.param() as driver:
        yield browsers.Browser(driver)
        driver._websocket_connection.response_wait_timeout = 0  # or quitting may wait ten seconds for a thread


@pytest.fixture
def browser(running):
    """Fails a test in which the page had an error, or tried a request."""
    running.prefer("light")
    yield running
    assert running.troubles() == []


@pytest.fixture(scope="module")
def data():
    return fxt.synthetic(8000, days=2)


@pytest.fixture(scope="module")
def result(data):
    return fxt.backtest(data, policy=Reverting(), grid={"rate": RATES, "edge": EDGES}, **COSTS)


@pytest.fixture(scope="module")
def pages(data, result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    result.report(folder / "grid.html", row="cell_0005")
    orders = live_logs.requests(data, 200, seed=0, life=100 * live_logs.SECOND)
    tables = orders, live_logs.fills_of(data, orders, latency_ns="2ms", queue_model="front")
    fit = fxt.calibrate({"<b>ES</b>": data}, *(live_logs.named(table, "<b>ES</b>") for table in tables))
    fit.report(folder / "fit.html")
    return folder


def money(value):
    return f"{value:,.2f}".replace("-", "\N{MINUS SIGN}")


def stamp(time):
    return str(np.datetime64(time.value, "ns")).replace("T", " ")


def check_row(browser, result, row):
    browser.until(lambda: browser.text("#row-name") == f"cell_{row:04}")
    line, facts = result.summary.slice(row, 1).to_pylist()[0], browser.facts("#row")
    assert (float(facts["rate"]), float(facts["edge"])) == (RATES[row // 4], EDGES[row % 4])
    assert (facts["Net P&L"], facts["Max drawdown"]) == (money(line["total_pnl_usd"]), money(line["max_drawdown_usd"]))
    assert (facts["Round trips"], facts["Fills"]) == (str(line["n_trades"]), str(line["n_fills"]))
    assert browser.texts("#rows .chosen td")[0] == f"cell_{row:04}"
    drawn = browser.traces("#row")
    if row == 5:
        assert drawn["Equity"]["y"] == pytest.approx(result.pnl(5, 1500)["equity_usd"].to_pylist())
        assert browser.texts("#row-coarse") == []
    else:
        equity = np.r_[0, result.periods[row].cumsum()]
        assert drawn["This row"]["y"] == pytest.approx(equity, abs=np.ptp(equity) / 65_535)
        assert "each of 64 slices" in browser.text("#row-coarse")


def check_fill(browser, result, number):
    """`number` counts from 1, as on the page."""
    fills = result.fills(5)
    browser.until(lambda: browser.text("#fill-title") == f"Fill {number} of {len(fills)}")
    fill, facts = fills.slice(number - 1, 1), browser.facts("#fill-own")
    assert (facts["Time"], facts["Side"]) == (stamp(fill["ts"][0]), fill["side"][0].as_py())
    price, mid = fill["price"][0].as_py(), fill["mid"][0].as_py()
    bid, ask = (float(facts[f"{side} before"].replace(",", "")) for side in ("Bid", "Ask"))
    assert (facts["Price"], (bid + ask) / 2) == (f"{price:,.2f}", mid)
    drawn = browser.traces("#fills")
    ((step,), (height,)), place = (drawn["This fill"][axis] for axis in "xy"), drawn["Bid"]["x"].index
    assert (height, drawn["Bid"]["y"][place(step)], drawn["Bid and ask"]["y"][place(step)]) == (price, bid, ask)
    fair = result.states(5, points=0)["fair"][fill["event"][0].as_py()].as_py()
    assert float(browser.facts("#fill-state")["self.fair"]) == pytest.approx(fair, abs=1e-5)
    return step


def test_a_row_is_chosen_in_the_heat_map_on_the_frontier_and_in_the_table(browser, result, pages):
    browser.open(pages / "grid.html")
    check_row(browser, result, 5)
    browser.press(browser.pixel(".chooses", 3, 2, place=1))
    check_row(browser, result, 14)

    frontier = browser.traces(".chooses")["Frontier"]
    row = result.summary["max_drawdown_usd"].to_pylist().index(frontier["x"][-1])
    browser.press(browser.pixel(".chooses", frontier["x"][-1], frontier["y"][-1]))
    check_row(browser, result, row)

    pnl = result.summary["total_pnl_usd"].to_numpy()
    heading = browser.find("#rows th button", browser.texts("#rows th").index("Net P&L"))
    for expected in (np.sort(pnl)[::-1], np.sort(pnl)):
        heading.click()
        assert browser.texts("#rows td:nth-child(3)") == list(map(money, expected[:15]))
    browser.find("#rows-next").click()
    assert browser.texts("#rows td:nth-child(3)") == list(map(money, np.sort(pnl)[15:]))
    browser.find("#rows td", -1).click()
    check_row(browser, result, int(pnl.argmax()))

    browser.find("#row-search").send_keys("0017")
    browser.find("#rows td button").send_keys(Keys.ENTER)
    check_row(browser, result, 17)
    assert 'row="cell_0017"' in browser.text("#row-other")


def test_a_fill_is_reached_by_its_number_by_a_click_and_from_the_equity_curve(browser, result, pages):
    browser.open(pages / "grid.html")
    fills = result.fills(5)
    check_fill(browser, result, len(fills) // 2 + 1)
    for typed, number in ((99999, len(fills)), (1, 1)):
        browser.enter("#fill-number", str(typed))
        check_fill(browser, result, number)
    for button, number in (("next", 2), ("next", 3), ("previous", 2)):
        browser.find(f"#fill-{button}").click()
        step = check_fill(browser, result, number)

    orders = result.orders(5)
    own = len(orders) - 1 - orders["order_id"].to_pylist()[::-1].index(fills["order_id"][1].as_py())
    assert browser.facts("#fill-order")["Arrived"] == stamp(orders["ts_arrived"][own])
    assert browser.text("#fill-explain").startswith("result.explain(5, fill=1)")
    assert result.explain(5, fill=1)["ts"] == orders["ts_sent"][own]
    lines = browser.traces("#fills")[f"Resting {fills['side'][1]}"]
    assert (step, fills["price"][1].as_py()) in zip(lines["x"][1::3], lines["y"][1::3], strict=True)

    marks = browser.traces("#fills")["Buy, maker"]
    browser.press(browser.pixel("#fills", marks["x"][-1], marks["y"][-1]))
    assert marks["customdata"][-1] != 1
    check_fill(browser, result, marks["customdata"][-1] + 1)

    curve = browser.traces(".equity")["Equity"]
    browser.run("document.querySelector('.equity .plot').on('plotly_click', event => window.at = event.points[0].x)")
    browser.press(browser.pixel(".equity", curve["x"][1200], curve["y"][1200]))
    browser.until(lambda: browser.run("return window.at"))
    clicked = np.datetime64(browser.run("return window.at"))
    assert abs(clicked - np.datetime64(curve["x"][1200])) < np.timedelta64(1, "h")
    check_fill(browser, result, int(np.abs(fills["ts"].to_numpy() - clicked).argmin()) + 1)

    Select(browser.find("#fill-below")).select_by_visible_text("self.fair")
    drawn = browser.traces("#fills")[""]["y"]
    assert drawn and set(drawn) <= set(result.states(5, points=0)["fair"].to_pylist())


def test_every_zoom_has_times_and_prices_on_the_tick(browser, pages):
    def width():
        times, prices = browser.texts("#fills .xtick text"), browser.texts("#fills .ytick text")
        assert len(times) >= 2 and all(re.fullmatch(r"\d\d:\d\d:\d\d\.\d{3,9}(\d{4}-\d\d-\d\d)?", one) for one in times)
        assert len(prices) >= 2 and all(re.fullmatch(r"[\d,]+\.(00|25|50|75)", one) for one in prices)
        return np.ptp(browser.run("return document.querySelector('#fills .plot').layout.xaxis.range"))

    browser.open(pages / "grid.html")
    assert width() == 121
    (step,), (price,) = (browser.traces("#fills")["This fill"][axis] for axis in "xy")
    browser.press(browser.pixel("#fills", step - 10, price), browser.pixel("#fills", step + 10, price))
    browser.until(lambda: width() == 21)
    for button, expected in (("closer", 7), ("closer", 5), ("wider", 13), ("wider", 37), ("wider", 109)):
        browser.find(f"#fill-{button}").click()
        assert width() == expected
    browser.run("for (let k = 0; k < 6; k++) document.getElementById('fill-wider').click()")
    assert width() > 500
    browser.press(browser.pixel("#fills", step, price + 0.1), twice=True)
    browser.until(lambda: width() == 121)


def test_the_plot_of_fills_has_times_when_zoomed(browser, result, tmp_path):
    figure = result.plot.fills(5)
    figure.write_html(tmp_path / "plot.html", div_id="plot")
    browser.driver.get((tmp_path / "plot.html").as_uri())
    first = figure.data[0].x[0]
    for steps in (100, 10, 2):
        browser.run(
            "return Plotly.relayout('plot', {'xaxis.range': arguments[0]}).then(() => 0)", [first, first + steps]
        )
        times = browser.texts(".xtick text")
        assert len(times) >= 2 and all(re.fullmatch(r"[\d:]{8}\.\d{9}[\d-]{10}", one) for one in times)


def test_on_a_phone_nothing_overlaps_a_drag_is_left_to_scroll_and_a_tap_chooses(browser, result, pages):
    assert browser.open(pages / "fit.html", PHONE).run(OVERLAPS) == []
    assert browser.open(pages / "grid.html", PHONE).run(OVERLAPS) == []
    browser.press(browser.pixel(".chooses", 3, 2, place=1), kind="touch")
    check_row(browser, result, 14)
    assert 0 <= browser.run("return document.getElementById('row').getBoundingClientRect().top") < PHONE[1]
    assert browser.run(OVERLAPS) == []
    x, y = browser.pixel(".chooses", 3, 2, place=1)
    before = browser.run("return scrollY")
    browser.press((x, y), (x, y - 100), kind="touch")
    if browser.driver.name != "firefox":  # whose made-up touches scroll nothing
        browser.until(lambda: browser.run("return scrollY") > before)
    assert set(browser.run("return [...document.querySelectorAll('.plot')].map(one => one.layout.dragmode)")) == {False}
    browser.resize(browsers.DESKTOP)
    browser.until(lambda: browser.run("return document.querySelector('.plot').layout.width") > 1000)
    assert browser.run(OVERLAPS) == []


@pytest.mark.parametrize("page", ["grid.html", "fit.html"])
def test_a_dark_screen_is_followed_and_paper_is_white_and_wide_enough(browser, pages, page):
    def is_dark():
        colours = browser.run(BRIGHTNESS)
        return max(colours["backgrounds"]) < 0.2 and min(colours["texts"]) > 0.6

    first_page = PrintOptions()
    first_page.page_ranges = ["1"]
    browser.prefer("dark")
    browser.open(pages / page)
    assert is_dark()
    # This listener runs after the page's own, and so sees what is printed.
    plots = "[...document.querySelectorAll('.main-svg:first-child')]"
    seen = f"{plots}.map(one => [one.width.baseVal.value, one.style.backgroundColor])"
    browser.run(f"addEventListener('beforeprint', () => window.printed = {seen})")
    assert base64.b64decode(browser.driver.print_page(first_page)).startswith(b"%PDF")
    within_a_card_on_a4 = (210 - 2 * 12) / 25.4 * 96 - 26
    printed = browser.run("return window.printed")
    assert len(printed) >= 6
    assert all(width <= within_a_card_on_a4 and paper == "rgb(255, 255, 255)" for width, paper in printed)
    browser.until(is_dark)
    browser.prefer("light")
    browser.until(lambda: min(browser.run(BRIGHTNESS)["backgrounds"]) > 0.9)
    assert max(browser.run(BRIGHTNESS)["texts"]) < 0.4


def test_a_calibration_is_drawn(browser, pages):
    browser.open(pages / "fit.html")
    plots = ["Lots filled", "P&L before fees", "Time to fill", "Errors of time", "Markouts", "Agreement by latency"]
    assert browser.texts("figure h2") == [f"<b>ES</b>: {plot}" for plot in plots]
    assert browser.text(".verdict h2").endswith("100% fill in both")
    assert browser.texts("tr.chosen td")[0] == "front"
    assert len(browser.texts(".plot:has(.js-line, .point)")) == 6


def test_names_stay_text_and_each_instruments_fills_are_there(browser, data, tmp_path):
    state = "<img src=x onerror=ran=1>"
    (tmp_path / "mine.py").write_text(f"""\
import fxt
class Mine(fxt.Strategy):
    __annotations__ = {{{HOSTILE!r}: float}}
    def on_event(self, m):
        self.seen = m.mid
        m.target(m.column("lots"))
Mine.__name__ = {HOSTILE!r}
""")
    names = {"__file__": tmp_path / "mine.py"}
    exec(compile((tmp_path / "mine.py").read_text(), tmp_path / "mine.py", "exec"), names)
    markets = {HOSTILE: data, "$b$ %{x}": fxt.synthetic(8000, days=2, seed=1)}
    lots = np.arange(8000) // 500 % 2
    columns = {"lots": {"<i>a": dict.fromkeys(markets, lots), "<i>b": dict.fromkeys(markets, -lots)}}
    result = fxt.backtest(
        markets, policy=names["Mine"](), columns=columns, grid={HOSTILE: [1, 2], "lots": ["<i>a", "<i>b"]}, **COSTS
    )
    result.summary = result.summary.set_column(0, "cell", [[HOSTILE, "b", "c", "d"]])  # a sweep refuses such a name
    read = result._table

    def with_odd_state(**options):  # Python's own names cannot be so odd
        table = read(**options)
        return table.rename_columns({"seen": state}) if options["table"] == "states" else table

    result._table = with_odd_state
    result.report(tmp_path / "names.html", row=HOSTILE)

    browser.open(tmp_path / "names.html")
    assert browser.text("#row-name") == HOSTILE and HOSTILE in browser.texts("#rows th")
    assert browser.facts("#row-parameters") == {HOSTILE: "1", "lots": "<i>a"}
    assert HOSTILE in browser.facts("#settings")["policy"]
    assert {HOSTILE} <= set(browser.texts(".legendtext")) & set(browser.texts(".xtitle"))
    assert browser.texts("#instruments td:first-child") == list(markets)
    assert list(browser.facts("#fill-state")) == [f"self.{state}"]
    browser.press(browser.pixel(".chooses", 0, 0, place=1))
    assert HOSTILE in browser.text(".hovertext")
    fills = result.fills(0).drop("ts").to_pylist()
    for place, name in enumerate(markets):
        Select(browser.find("#fill-instrument")).select_by_index(place)
        browser.until(lambda: browser.text("#fill-title").endswith(name))  # noqa: B023
        own = [fill for fill in fills if fill["instrument"] == name]
        browser.enter("#fill-number", "3")
        assert browser.text("#fill-title") == f"Fill 3 of {len(own)} in {name}"
        assert browser.facts("#fill-own")["Price"] == f"{own[2]['price']:,.2f}"
    assert browser.run("return [window.ran, document.querySelectorAll('main :is(img, i, a)').length]") == [None, 0]


def test_a_folder_without_its_data_has_every_rows_equity_and_its_path_stays_text(browser, tmp_path):
    path = tmp_path / "<img src=x onerror=ran=1>.dbn"
    write_sample(path, 3000)
    data = fxt.load(path, multiplier=50)
    result = fxt.backtest(data, fxt.imbalance, grid={"threshold": [0.1, 0.2, 0.3]}, **COSTS)
    result.save(tmp_path / "out")
    path.unlink()
    assert main(["report", str(tmp_path / "out"), "--row", "cell_0001"]) == 0
    browser.open(tmp_path / "out" / "report.html")
    assert path.name in browser.text("#verdict") and browser.run("return window.ran") is None
    for row in (1, 2):
        browser.press(browser.pixel(".chooses", row, result.summary["total_pnl_usd"][row].as_py(), place=1))
        browser.until(lambda: browser.text("#row-name") == f"cell_{row:04}")  # noqa: B023
        equity = np.r_[0, result.periods[row].cumsum()]
        assert browser.traces("#row")["This row"]["y"] == pytest.approx(equity, abs=np.ptp(equity) / 65_535)
    assert 'row="cell_0002"' in browser.text("#row-other")


def test_a_symbol_stays_text(browser, data, tmp_path):
    table = data.to_arrow().replace_schema_metadata()
    table = table.drop_columns([name for name in table.column_names if name == "symbol"])
    named = fxt.load(table.append_column("symbol", [[HOSTILE] * len(table)]), tick_size=0.25, multiplier=50)
    fxt.backtest(named, policy=fxt.Quote("bid", "ask"), **COSTS).report(tmp_path / "maker.html")
    browser.open(tmp_path / "maker.html")
    costs = ["Place in the queue", "Net P&L against latency", "Net P&L against fees", "Markouts"]
    assert browser.texts("figure h2") == ["Equity and drawdown", "Fills", *costs]
    assert browser.text("h1") == browser.driver.title == f"{HOSTILE} backtest report"
    assert browser.run("return window.ran") is None


def test_long_policies_and_many_parameters_leave_the_statistics_in_view(browser, data, result, tmp_path):
    policy = fxt.Quote("bid - quoted_depth - position_skew * position", "ask + quoted_depth - position_skew * position")
    quotes = fxt.backtest(data, policy=policy, grid={"quoted_depth": [0, 1], "position_skew": [0, 1]}, **COSTS)
    fxt.concat([result, quotes]).report(tmp_path / "page.html")
    heads = browser.open(tmp_path / "page.html", (1280, 900)).texts("#rows th")
    right = "return arguments[0].getBoundingClientRect().right"
    last = browser.find("#rows th", heads.index("t-statistic"))
    assert "policy" in heads and browser.run(right, last) <= browser.run(right, browser.find("#rows .scroll"))


def test_the_ranges_of_a_random_search_fit_a_phone(browser, data, tmp_path):
    grid = [{"rate": rate, "edge": edge} for rate, edge in np.random.default_rng(0).uniform(0, 0.3, (200, 2))]
    fxt.backtest(data, policy=Reverting(), grid=grid, **COSTS).report(tmp_path / "page.html")
    assert browser.open(tmp_path / "page.html", PHONE).run(OVERLAPS) == []
