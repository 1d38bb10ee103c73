const dot = (a, b) => a.reduce((sum, value, j) => sum + value * b[j], 0);

const add = (parent, tag, settings) => parent.appendChild(Object.assign(document.createElement(tag), settings));

// To `digits` digits, or more if those would hide whole units or differences as small as `spread`.
function shown(value, spread, digits) {
  if (!Number.isFinite(value)) return "undefined";
  const exponent = (number) => Math.floor(Math.log10(Math.abs(number)));
  const needed = value && spread ? exponent(value) - exponent(spread) + digits - 1 : 0;
  const whole = Math.abs(value) < 1e9 ? exponent(value) + 1 : 0;
  return String(Number(value.toPrecision(Math.min(Math.max(digits, needed, whole), 15))));
}

// The JSON in an element, with the arrays that `packed` wrote.
function unpacked(element) {
  const bytes = (text) => {
    const characters = atob(text);
    const values = new Uint8Array(characters.length);
    for (let i = 0; i < values.length; ++i) values[i] = characters.charCodeAt(i);
    return values.buffer;
  };
  return JSON.parse(element.querySelector("script").textContent, (_, value) => {
    if (value?.float32 !== undefined) return new Float32Array(bytes(value.float32));
    if (value?.float64 !== undefined) return new Float64Array(bytes(value.float64));
    return value;
  });
}
