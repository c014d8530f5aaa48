// The table of every row, which can be sorted, searched and paged. A place is a row's index in the page's columns.

const LINES = 15;

class RowTable {
  constructor(rows, onChoose) {
    const names = {title: 'Row', texts: rows.names, codes: rows.names.map((_, place) => place)};
    const ranks = {title: 'Rank', codes: rows.ranks};
    Object.assign(this, {rows, onChoose, by: ranks, descending: false, first: 0, chosen: null});
    // The statistics come first, as any number of parameters could push them out of view.
    this.columns = [names, ranks, ...rows.statistics.filter(column => column.inTable), ...rows.parameters];
    this.heads = this.columns.map(column => {
      const button = element('button', column.title);
      button.onclick = () => this.sortBy(column);
      return element('th', button);
    });
    document.querySelector('#rows thead tr').replaceChildren(...this.heads);
    byId('row-search').oninput = () => this.arrange();
    byId('rows-previous').onclick = () => this.showFrom(this.first - LINES);
    byId('rows-next').onclick = () => this.showFrom(this.first + LINES);
    this.arrange();
  }

  // A statistic starts with its highest.
  sortBy(column) {
    this.descending = column === this.by ? !this.descending : this.rows.statistics.includes(column);
    this.by = column;
    this.arrange();
  }

  // What is missing comes last either way, and ties go by rank.
  arrange() {
    const {names, ranks} = this.rows;
    const {codes, missing} = this.by;
    const sought = byId('row-search').value.trim().toLowerCase();
    const sign = this.descending ? -1 : 1;
    this.places = [...names.keys()].filter(place => names[place].toLowerCase().includes(sought));
    this.places.sort(
        (a, b) =>
            (codes[a] === missing) - (codes[b] === missing) || sign * (codes[a] - codes[b]) || ranks[a] - ranks[b]);
    this.heads.forEach((head, k) => {
      head.ariaSort = this.columns[k] !== this.by ? null : this.descending ? 'descending' : 'ascending';
    });
    this.showFrom(0);
  }

  // Turns to the row's page, unless the search hides it.
  mark(place) {
    const at = this.places.indexOf(place);
    this.chosen = place;
    if (at >= 0 && at - at % LINES !== this.first) this.showFrom(at - at % LINES);
    this.highlight();
  }

  highlight() {
    this.lines.forEach((line, k) => line.classList.toggle('chosen', this.places[this.first + k] === this.chosen));
  }

  showFrom(first) {
    const [total, end] = [this.places.length, Math.min(first + LINES, this.places.length)];
    this.first = first;
    this.lines = this.places.slice(first, end).map(place => this.line(place));
    document.querySelector('#rows tbody').replaceChildren(...this.lines);
    byId('rows-shown').textContent =
        total ? `${grouped(first + 1)} to ${grouped(end)} of ${grouped(total)}` : 'No row has such a name';
    byId('rows-previous').disabled = first === 0;
    byId('rows-next').disabled = end === total;
    this.highlight();
  }

  line(place) {
    const [name, ...texts] =
        this.columns.map(column => column.texts ? textAt(column, place) : grouped(column.codes[place] + 1));
    const line = element('tr', element('td', element('button', name)), ...texts.map(text => element('td', text)));
    line.onclick = () => this.onChoose(place);
    return line;
  }
}
