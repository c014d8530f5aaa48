// The figure of one instrument's fills over some of its steps. all_fills.py says what a `part` holds.

const TIME_WIDTH = 150;  // the pixels that a tick's label needs
const MOST_PRICES = 8;

// Returns a step's date and its time to the nanosecond.
function timeOf(part, step) {
  const [date, time] = new Date(part.seconds[step] * 1000).toISOString().split('T');
  return [date, `${time.slice(0, 8)}.${String(part.nanoseconds[step]).padStart(9, '0')}`];
}

// Returns ticks that suit the zoom, with as many digits as tell their times apart.
function timeTicks(part, first, last, width) {
  const count = Math.min(last - first + 1, Math.max(2, Math.floor((width - 60) / TIME_WIDTH)));
  const tickvals = Array.from({length: count}, (_, k) => first + Math.floor((k + 0.5) * (last - first + 1) / count));
  const times = tickvals.map(step => timeOf(part, step));
  const distinct = length => new Set(times.map(([date, time]) => date + time.slice(0, length))).size;
  const length = [12, 15, 18].find(length => distinct(length) === distinct(18));
  const ticktext =
      times.map(([date, time], k) => time.slice(0, length) + (date === times[k - 1]?.[0] ? '' : `<br>${date}`));
  return {tickvals, ticktext};
}

// `low` and `high` are in ticks, and every label is a whole number of those.
function priceTicks(part, low, high) {
  const least = Math.max(1, (high - low) / MOST_PRICES);
  const power = 10 ** Math.floor(Math.log10(least));
  const apart = power * [1, 2, 4, 10].find(factor => power * factor >= least);
  const room = Math.max(0.5, (high - low) / 20);
  return {
    range: [(low - room) * part.tickSize, (high + room) * part.tickSize],
    tick0: 0,
    dtick: apart * part.tickSize,
    tickformat: `,.${part.decimals}f`,
  };
}

function between(first, end) {
  return Array.from({length: end - first}, (_, k) => first + k);
}

// Returns the steps, fills and orders that lie from a view's `first` step to its `last`.
function inView({bid, fills, orders, gaps}, {first, last}) {
  return {
    steps: between(Math.max(0, first - 1), Math.min(last + 2, bid.length)),
    fills: between(firstFrom(fills.steps, first), firstFrom(fills.steps, last + 1)),
    orders: [...orders.firsts.keys()].filter(
        k => orders.firsts[k] <= last && orders.firsts[k] + orders.lengths[k] >= first),
    gaps: [...gaps.subarray(firstFrom(gaps, first), firstFrom(gaps, last + 1))],
  };
}

// Passes over NaN.
function extent(prices) {
  return prices.reduce(([low, high], at) => [at < low ? at : low, at > high ? at : high], [Infinity, -Infinity]);
}

// An order far from the market would flatten the book, so orders widen the range only so far.
function priceRange(part, seen, chosen) {
  const fills = seen.fills.length ? seen.fills : [chosen];
  const book = seen.steps.flatMap(k => [part.bid[k], part.ask[k]]);
  const [low, high] = extent(book.concat(fills.map(k => part.fills.prices[k])));
  const reach = Math.max(20, 2 * (high - low));
  const near = seen.orders.map(k => part.orders.prices[k]).filter(at => at >= low - reach && at <= high + reach);
  return extent(near.concat(low, high));
}

// Returns the points of the trace that `meta` describes, as fill_figure.py wrote it.
function pointsOf(meta, part, seen, view, [low, high]) {
  const {fills, orders} = part;
  const price = ticks => Number.isNaN(ticks) ? null : Number((ticks * part.tickSize).toFixed(part.decimals));
  const isOnSide = (table, k) => table.isSell[k] === +((meta.orders ?? meta.fills) === 'sell');
  const marks = own => ({x: own.map(k => fills.steps[k]), y: own.map(k => price(fills.prices[k]))});

  if (meta.book) return {x: seen.steps, y: seen.steps.map(k => price(part[meta.book][k]))};
  if (meta.chosen) return marks(seen.fills.filter(k => k === view.chosen));
  if (meta.fills) {
    const own = seen.fills.filter(k => isOnSide(fills, k) && fills.isMaker[k] === +(meta.liquidity === 'maker'));
    const text = own.map(k => `Fill ${grouped(fills.numbers[k] + 1)}, ${timeOf(part, fills.steps[k])[1]}`);
    return {...marks(own), text, customdata: own};
  }
  if (meta.orders) {
    const own = seen.orders.filter(k => isOnSide(orders, k) && orders.isStop[k] === +meta.is_stop);
    return {
      x: own.flatMap(k => [orders.firsts[k], orders.firsts[k] + orders.lengths[k], null]),
      y: own.flatMap(k => [price(orders.prices[k]), price(orders.prices[k]), null]),
    };
  }
  if (meta.gaps) {
    return {x: seen.gaps.flatMap(k => [k, k, null]), y: seen.gaps.flatMap(() => [price(low), price(high), null])};
  }
  if (!view.state) return {x: seen.steps, y: seen.steps.map(k => part.position[k])};
  // The state is known only at the fills.
  return {x: marks(seen.fills).x, y: seen.fills.map(k => view.state.values[k]), mode: 'markers'};
}

// `view` has the `first` and `last` step, the `chosen` fill, and the `state` to draw in the place of the position.
function fillFigure({data, layout}, part, view, width) {
  const seen = inView(part, view);
  const prices = priceRange(part, seen, view.chosen);
  const traces = data.map(trace => ({...trace, ...pointsOf(trace.meta, part, seen, view, prices)}));
  const below = extent(traces.find(trace => trace.meta.state).y).filter(Number.isFinite);
  const range = [view.first - 0.5, view.last + 0.5];
  return {
    data: traces.filter(trace => trace.x.length || trace.meta.state),
    layout: {
      ...layout,
      xaxis: {...layout.xaxis, range, ...timeTicks(part, view.first, view.last, width)},
      yaxis: {...layout.yaxis, ...priceTicks(part, ...prices)},
      yaxis2: {
        ...layout.yaxis2,
        tickvals: [...new Set(below)],
        title: {...layout.yaxis2.title, text: view.state ? 'State' : 'Position'}
      },
    },
  };
}
