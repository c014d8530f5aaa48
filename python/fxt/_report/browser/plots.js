// Draws Plotly's figures to suit the screen or the paper, and again whenever that changes.

const PRINTED_WIDTH = 660;  // as in print.css
const BESIDE_CELLS = 140;   // the pixels that a heat map's margins and scale take
const darkScreen = matchMedia('screen and (prefers-color-scheme: dark)');
// There a drag must scroll the page, and not zoom a plot.
const touchScreen = matchMedia('screen and (pointer: coarse), screen and (max-width: 520px)');
const {figures, darkColours} = JSON.parse(document.getElementById('figures').textContent);
const shownFigures = new Map();
let printing = false;

// Returns a copy, since Plotly writes into what it is given.
function recoloured(part, colours, key = '') {
  if (key === 'x' || key === 'y' || part === null) return part;
  if (Array.isArray(part)) return part.map(item => recoloured(item, colours, key));
  if (typeof part !== 'object') return key.endsWith('color') ? colours[part] ?? part : part;
  return Object.fromEntries(Object.entries(part).map(([name, item]) => [name, recoloured(item, colours, name)]));
}

function plotWidth(plot) {
  return printing ? PRINTED_WIDTH : plot.clientWidth;
}

// Writes a heat map's values in one size that fits its cells, or not at all.
function fitCellTexts({data, layout}) {
  const layers = data.filter(trace => trace.type === 'heatmap' && trace.texttemplate);
  const longest = Math.max(...layers.flatMap(layer => layer.text.flat().map(text => text.length)));
  const width =
      layout.width - BESIDE_CELLS - 7 * Math.max(0, ...(layout.yaxis.ticktext ?? []).map(text => text.length));
  for (const layer of layers) {
    const size = Math.min(12, Math.floor(width / layer.text[0].length / (0.66 * longest)));
    Object.assign(layer, size < 7 ? {texttemplate: ''} : {textfont: {size}});
  }
}

// `figure` returns what to draw, which may depend on the plot's width.
function draw(plot, figure = shownFigures.get(plot)) {
  shownFigures.set(plot, figure);
  const {data, layout} = recoloured(figure(), darkScreen.matches && !printing ? darkColours : {});
  Object.assign(layout, {width: plotWidth(plot), dragmode: touchScreen.matches ? false : 'zoom'});
  fitCellTexts({data, layout});
  const config = {
    displaylogo: false,
    displayModeBar: touchScreen.matches ? false : 'hover',
    modeBarButtons: [['toImage']],
    showTips: false,
  };
  return Plotly.react(plot, data, layout, config);
}

function drawAll() {
  for (const plot of shownFigures.keys()) draw(plot);
}

// Returns the figure that the page came with.
function figureOf(plot) {
  return figures[[...document.querySelectorAll('.plot')].indexOf(plot)];
}

for (const plot of document.querySelectorAll('.plot')) {
  plot.style.height = `${figureOf(plot).layout.height}px`;
}
await Promise.all([...document.querySelectorAll('.plot')].map(plot => draw(plot, () => figureOf(plot))));

darkScreen.addEventListener('change', drawAll);
for (const moment of ['beforeprint', 'afterprint']) {
  addEventListener(moment, () => {
    printing = moment === 'beforeprint';
    drawAll();
  });
}
new ResizeObserver(() => {
  for (const plot of shownFigures.keys()) {
    if (plot.layout.width !== plotWidth(plot)) draw(plot);
  }
}).observe(document.body);
