// Starts the parts of a backtest's report that answer to clicks.

const details = JSON.parse(byId('details').textContent);
if (details.rows) exploreRows(await unpacked(details.rows));
if (details.fills) new Fills(details.fills, await unpacked(details.fills[0]));
