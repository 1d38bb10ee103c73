// A function that gives the model's `std` at x. See _interval.py for the data and the functions.
function standardDeviation(interval, { std, kernel, terms, slope }) {
  if (std) return (x) => std(x, interval.table);
  const { centres, weights, factor, lengths, signs, prior, noise, level, profile, lost } = interval;
  const columns = Array.from(centres[0] ?? [], (_, i) => centres.map((row) => [row[i]]));

  function basisAt(x) {
    const monomials = [];
    terms(x, [], monomials);
    return Float64Array.from([...columns.map((c) => kernel(x, c)), ...monomials]);
  }

  function interpolated(value, knots, values) {
    const after = knots.findIndex((knot) => knot > value);
    if (after <= 0) return values.at(after);
    const share = (value - knots[after - 1]) / (knots[after] - knots[after - 1]);
    return values[after - 1] + share * (values[after] - values[after - 1]);
  }

  return (x) => {
    const basis = basisAt(x);
    let ofMean = prior;
    let start = 0;
    lengths.forEach((length, row) => {
      ofMean += signs[row] * dot(factor.subarray(start, start + length), basis) ** 2;
      start += length;
    });
    const logarithms = profile?.inputs.map((j, k) => interpolated(x[j], profile.knots[k], profile.logarithms[k]));
    const relative = Math.exp((logarithms ?? []).reduce((a, b) => a + b, 0));
    const variance = level * (noise * relative + Math.max(ofMean, 0));
    return Math.hypot(slope([dot(weights, basis)]) * Math.sqrt(variance), lost);
  };
}
