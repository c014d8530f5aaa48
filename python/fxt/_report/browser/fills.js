// Steps through a row's fills, by their numbers, by a click on one, or by a click on the equity curve.

const FIRST_REACH = 60;                       // the steps shown to either side of a fill
const [LEAST_REACH, MOST_REACH] = [2, 4860];  // more would take seconds to draw

function stateText(value) {
  return String(Number.isInteger(value) ? value : Number(value.toPrecision(10)));
}

class Fills {
  // Only the instrument in view is unpacked, as a portfolio may have hundreds.
  constructor(parts, first) {
    this.plot = document.querySelector('#fills .plot');
    this.reach = touchScreen.matches ? FIRST_REACH / 3 : FIRST_REACH;
    byId('fill-instrument').append(...parts.map(part => element('option', part.name ?? '')));
    byId('fill-instrument').parentElement.hidden = parts[0].name === null;
    byId('fill-instrument').onchange = async ({target}) => {
      const place = target.selectedIndex;
      const part = await unpacked(parts[place]);
      if (place === target.selectedIndex) this.turnTo(part);
    };
    byId('fill-below').onchange = () => this.draw();
    byId('fill-number').onchange = () => {
      const number = byId('fill-number').valueAsNumber - 1;
      this.choose(Number.isNaN(number) ? this.chosen : nearest(this.part.fills.numbers, number));
    };
    byId('fill-previous').onclick = () => this.choose(this.chosen - 1);
    byId('fill-next').onclick = () => this.choose(this.chosen + 1);
    byId('fill-closer').onclick = () => this.zoom(1 / 3);
    byId('fill-wider').onclick = () => this.zoom(3);
    this.plot.on('plotly_click', ({points: [{customdata}]}) => {
      if (customdata !== undefined) this.choose(customdata, false);
    });
    this.plot.on('plotly_relayout', change => this.follow(change));
    document.querySelector('.equity .plot').on('plotly_click', ({points: [point]}) => {
      const seconds = Date.parse(`${point.data.x[point.pointIndex].replace(' ', 'T')}Z`) / 1000;
      this.choose(nearest(this.times, seconds));
      byId('fills').scrollIntoView({block: 'nearest'});
    });
    this.turnTo(first);
  }

  // Starts with the middle fill, which nobody chose for how it looks, or at the time of the last instrument's.
  turnTo(part) {
    const time = this.times?.[this.chosen];
    this.part = part;
    this.times = part.fills.steps.map(step => part.seconds[step] + part.nanoseconds[step] / 1e9);
    byId('fill-below')
        .replaceChildren(...['Position', ...part.states.map(state => state.name)].map(name => element('option', name)));
    byId('fill-below').parentElement.hidden = part.states.length === 0;
    byId('fill-number').max = part.total;
    byId('fill-total').textContent = `of ${grouped(part.total)}`;
    this.choose(time === undefined ? this.times.length >> 1 : nearest(this.times, time));
  }

  choose(chosen, centres = true) {
    const {fills, states, ofFill, ofOrder, total} = this.part;
    const state = states.map(({name, values}) => [name, stateText(values[chosen])]);
    this.chosen = chosen;
    byId('fill-number').value = fills.numbers[chosen] + 1;
    byId('fill-previous').disabled = chosen === 0;
    byId('fill-next').disabled = chosen === fills.numbers.length - 1;
    byId('fill-title').textContent = `Fill ${grouped(fills.numbers[chosen] + 1)} of ${grouped(total)}` +
        (this.part.name === null ? '' : ` in ${this.part.name}`);
    const time = ['Time', timeOf(this.part, fills.steps[chosen]).join(' ')];
    define(byId('fill-own'), [time, ...lineOf(ofFill, chosen)]);
    define(byId('fill-order'), lineOf(ofOrder, chosen));
    define(byId('fill-state'), state);
    byId('fill-row').textContent = fills.rows[chosen];
    byId('fill-explain').hidden = fills.rows[chosen] < 0;
    byId('fill-state').parentElement.hidden = state.length === 0;
    if (centres) this.middle = fills.steps[chosen];
    this.draw();
  }

  zoom(factor) {
    this.reach = Math.min(Math.max(LEAST_REACH, Math.round(this.reach * factor)), MOST_REACH, this.part.bid.length);
    this.choose(this.chosen);
  }

  // Takes over the reader's drag, or goes back to the chosen fill after a double click.
  follow(change) {
    const [first, last] = change['xaxis.range'] ?? [change['xaxis.range[0]'], change['xaxis.range[1]']];
    if (first !== undefined && last !== undefined) {
      this.middle = Math.min(Math.max(0, Math.round((first + last) / 2)), this.part.bid.length - 1);
      this.reach = Math.max(LEAST_REACH, Math.round((last - first) / 2));
      this.draw();
    } else if (change['xaxis.autorange']) {
      this.reach = FIRST_REACH;
      this.choose(this.chosen);
    }
  }

  draw() {
    const view = {
      first: Math.max(0, this.middle - this.reach),
      last: Math.min(this.middle + this.reach, this.part.bid.length - 1),
      chosen: this.chosen,
      state: this.part.states[byId('fill-below').selectedIndex - 1],
    };
    draw(this.plot, () => fillFigure(figureOf(this.plot), this.part, view, plotWidth(this.plot)));
  }
}
