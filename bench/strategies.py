"""The strategies that are timed, written as their users would."""

import math

import fxt


class Bands(fxt.Strategy):
    """Fades a move beyond a band around its own average, with a trailing stop and a cooldown after a loss."""

    rate: float = 0.002
    width: float = 2.0
    trail_usd: float = 50.0
    cooldown_s: float = 60.0

    def on_day(self, m: fxt.Market) -> None:
        self.mean = m.mid
        self.variance = m.tick_size**2
        self.best = 0.0

    def on_event(self, m: fxt.Market) -> None:
        gap = m.mid - self.mean
        self.mean += self.rate * gap
        self.variance += self.rate * (gap * gap - self.variance)
        if m.position == 0:
            self.best = 0.0
            cooling = m.last_trade_pnl_usd < 0 and m.seconds_flat < self.cooldown_s
            if not cooling and abs(gap) > self.width * math.sqrt(self.variance):
                m.target(-1 if gap > 0 else 1)
        else:
            self.best = max(self.best, m.open_pnl_usd)
            if m.open_pnl_usd < self.best - self.trail_usd:
                m.target(0)


class Lean(fxt.Strategy):
    """Quotes around a fair price that leans on its own average of an alpha, and against the position."""

    rate: float = 0.05
    lean_ticks: float = 1.0
    skew_ticks: float = 0.1
    half_spread_ticks: float = 0.3
    levels: int = 1
    limit: int = 10

    def on_day(self, m: fxt.Market) -> None:
        self.signal = 0.0

    def on_event(self, m: fxt.Market) -> None:
        self.signal += self.rate * (2 * m.alpha[2] - 1 - self.signal)
        fair = m.mid + (self.lean_ticks * self.signal - self.skew_ticks * m.position) * m.tick_size
        for k in range(self.levels):
            away = (self.half_spread_ticks + k) * m.tick_size
            if m.position + k < self.limit:
                m.quote_bid(fair - away, 1)
            if m.position - k > -self.limit:
                m.quote_ask(fair + away, 1)


class Pair(Lean):
    """Quotes "perp" as Lean does, and hedges each fill on "spot"."""

    def on_event(self, m: fxt.Market) -> None:
        if not math.isnan(m["perp"].mid):  # "spot" may open first
            super().on_event(m["perp"])

    def on_fill(self, m: fxt.Market, fill: fxt.Fill) -> None:
        m["spot"].target(-m["perp"].position)
