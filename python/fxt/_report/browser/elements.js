// Makes the page's elements. Text only ever goes in as text, since much of it is the user's.

function byId(id) {
  return document.getElementById(id);
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function grouped(count) {
  return count.toLocaleString('en-US');
}

function define(list, pairs) {
  list.replaceChildren(...pairs.map(([term, text]) => element('div', element('dt', term), element('dd', text))));
  list.hidden = pairs.length === 0;
}

// Returns the titles and texts of those columns that have a value at a place.
function lineOf(columns, place) {
  const known = columns.filter(({codes, missing}) => codes[place] !== missing);
  return known.map(column => [column.title, textAt(column, place)]);
}
