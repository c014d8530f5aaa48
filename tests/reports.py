"""Reading a report as text, and the columns that are packed into it."""

import base64
import html
import json
import re
import zlib

import numpy as np

import fxt

TAKER = {"alphas": fxt.imbalance, "threshold": 0.35, "latency_ns": "1ms", "fee_per_lot": 1.25}
MAKER = {
    "policy": fxt.Quote(bid="bid - position", ask="ask - position", size=1),
    "latency_ns": "1ms",
    "fee_per_lot": 0.25,
}


class Reverting(fxt.Strategy):
    """Quotes around an average, which is its state."""

    rate: float = 0.05
    edge: float = 0.25

    def on_day(self, m):
        self.fair = m.mid

    def on_event(self, m):
        self.fair += self.rate * (m.mid - self.fair)
        m.quote_bid(min(m.bid, self.fair - self.edge - 0.1 * m.position), 1)
        m.quote_ask(max(m.ask, self.fair + self.edge - 0.1 * m.position), 1)


def text_of(path):
    """The words above the page's scripts."""
    body = path.read_text().partition("</head>")[2].partition('<script id="figures"')[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def report(result, tmp_path, **options):
    result.report(tmp_path / "report.html", **options)
    return text_of(tmp_path / "report.html")


def _unpacked(part):
    if "packed" not in part:
        return part
    raw = zlib.decompress(base64.b64decode(part["bytes"]))
    if part["packed"] == "json":
        return json.loads(raw)
    planes = np.frombuffer(raw, np.uint8).reshape(int(part["packed"][1]), -1)
    values = np.frombuffer(planes.T.tobytes(), f"<{part['packed']}")
    return (values.cumsum() if part["differences"] else values).tolist()


def details(path):
    """What the page's scripts read."""
    text = path.read_text().partition('<script id="details" type="application/json">')[2].partition("</script>")[0]
    return json.loads(text, object_hook=_unpacked)
