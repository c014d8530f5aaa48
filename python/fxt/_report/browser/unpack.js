// Reads the columns that packing.py wrote.

const ARRAYS = {
  u1: Uint8Array,
  i1: Int8Array,
  u2: Uint16Array,
  i2: Int16Array,
  i4: Int32Array,
  f8: Float64Array,
};

async function inflated(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream('deflate'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function numbersIn(planes, kind, differences) {
  const width = ARRAYS[kind].BYTES_PER_ELEMENT;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let k = 0; k < count; k++) bytes[k * width + plane] = planes[plane * count + k];
  }
  const numbers = new ARRAYS[kind](bytes.buffer);
  let sum = 0;
  return differences ? Float64Array.from(numbers, difference => sum += difference) : numbers;
}

// Returns a copy with an array in the place of each packed column.
async function unpacked(part) {
  if (part === null || typeof part !== 'object') return part;
  if (Array.isArray(part)) return Promise.all(part.map(unpacked));
  if (!part.packed) {
    const values = await unpacked(Object.values(part));
    return Object.fromEntries(Object.keys(part).map((key, k) => [key, values[k]]));
  }
  const bytes = await inflated(part.bytes);
  return part.packed === 'json' ? JSON.parse(new TextDecoder().decode(bytes)) :
                                  numbersIn(bytes, part.packed, part.differences);
}

// Returns the first place in an ascending array that has at least `value`, or else the array's length.
function firstFrom(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    [low, high] = sorted[middle] < value ? [middle + 1, high] : [low, middle];
  }
  return low;
}

function nearest(sorted, value) {
  const after = Math.min(firstFrom(sorted, value), sorted.length - 1);
  return after > 0 && value - sorted[after - 1] < sorted[after] - value ? after - 1 : after;
}

function textAt(column, place) {
  return column.texts[column.codes[place]];
}
