// Shows the row that is clicked in a heat map, on the frontier or in the table.

// Returns a row's equity from 0 on, as all_rows.py kept it.
function curveOf(rows, place) {
  const {rises, steps, low, high, periods} = rows.curves;
  const points = rises.length / rows.names.length;
  const [x, y] = [[0], [0]];
  for (let k = 0, height = 0; k < points; k++) {
    height = (height + rises[place * points + k]) % (steps + 1);
    x.push(Math.ceil((k + 1) * periods[place] / points));
    y.push(low[place] + (high[place] - low[place]) * height / steps);
  }
  return {x, y};
}

// Returns where a figure has a row. Its traces have their rows' numbers as `customdata`.
function pointOf(figure, number) {
  for (const {type, x, y, customdata = []} of figure.data) {
    const at = customdata.flat().indexOf(number);
    if (at < 0) continue;
    const across = customdata[0].length;
    return type === 'heatmap' ? {x: [at % across], y: [Math.floor(at / across)]} : {x: [x[at]], y: [y[at]]};
  }
  return {x: [], y: []};
}

function exploreRows(rows) {
  const own = firstFrom(rows.numbers, rows.own);
  const [curve, exact] = [document.querySelector('#row .plot'), document.querySelector('.exact.equity .plot')];
  const plots = document.querySelectorAll('.chooses .plot');
  const table = new RowTable(rows, choose);

  function equity(place) {
    const {data: [report, clicked], layout} = figureOf(curve);
    if (place !== own) {
      return {data: [{...report, ...curveOf(rows, own)}, {...clicked, ...curveOf(rows, place)}], layout};
    }
    if (!exact) return {data: [{...clicked, ...curveOf(rows, own)}], layout};
    const xaxis = {...layout.xaxis, type: 'date', title: {...layout.xaxis.title, text: 'UTC'}};
    return {data: [figureOf(exact).data[0]], layout: {...layout, xaxis}};
  }

  function marked(figure, place) {
    const mark = {color: figure.layout.font.color, symbol: 'x-thin-open', size: 9, line: {width: 2}};
    const trace = {type: 'scatter', mode: 'markers', marker: mark, hoverinfo: 'skip', showlegend: false};
    const point = place === own ? {x: [], y: []} : pointOf(figure, rows.numbers[place]);
    // With one uirevision, Plotly keeps the reader's zoom.
    return {data: [...figure.data, {...trace, ...point}], layout: {...figure.layout, uirevision: true}};
  }

  function show(place) {
    byId('row-name').textContent = rows.names[place];
    byId('row-rank').textContent = `Rank ${grouped(rows.ranks[place] + 1)} of ${grouped(rows.total)}.`;
    byId('row-own').hidden = place !== own;
    byId('row-other').hidden = place === own;
    byId('row-argument').textContent = JSON.stringify(rows.names[place]);
    byId('row-coarse').hidden = place === own && exact !== null;
    define(byId('row-parameters'), lineOf(rows.parameters, place));
    define(byId('row-statistics'), lineOf(rows.statistics, place));
    table.mark(place);
    draw(curve, () => equity(place));
    for (const plot of plots) draw(plot, () => marked(figureOf(plot), place));
  }

  function choose(place) {
    show(place);
    byId('row').scrollIntoView({block: 'nearest'});
  }

  for (const plot of plots) {
    plot.on('plotly_click', ({points}) => {
      const number = points.map(point => point.customdata).find(Number.isInteger);
      if (number !== undefined) choose(firstFrom(rows.numbers, number));
    });
  }
  show(own);
}
