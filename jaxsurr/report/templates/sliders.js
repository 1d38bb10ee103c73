const dot = (a, b) => a.reduce((sum, value, j) => sum + value * b[j], 0);

function contains(boundary, x) {
  const { low, high, middle, stretch, normals, limits, whitening, anchors, radius, by_level } = boundary;
  if (x.some((value, j) => value < low[j] || value > high[j])) return false;
  const t = x.map((value, j) => (value - middle[j]) * stretch[j]);
  if (normals.some((normal, face) => dot(normal, t) > limits[face])) return false;
  if (by_level) {
    const on = by_level.values.map((value, k) => Math.abs(x[by_level.inputs[k]] - value) <= by_level.tolerances[k]);
    const isPast = (limit, face) => dot(by_level.normals[face], t) + dot(by_level.shifts[face], on) > limit;
    if (by_level.limits.some(isPast)) return false;
  }
  if (!anchors) return true;
  const white = whitening[0].map((_, k) => dot(t, whitening.map((row) => row[k])));
  return anchors.some((a) => a.reduce((sum, v, k) => sum + (v - white[k]) ** 2, 0) <= radius ** 2);
}

// To `digits` digits, or more if those would hide differences as small as `spread`.
function shown(value, spread, digits) {
  const exponent = (number) => Math.floor(Math.log10(Math.abs(number)));
  const needed = value && spread ? exponent(value) - exponent(spread) + digits - 1 : 0;
  return Number(value.toPrecision(Math.min(Math.max(digits, needed || 0), 15)));
}

function addSliders(parent, model, mean) {
  const STEPS = 48;
  const add = (to, tag, settings) => to.appendChild(Object.assign(document.createElement(tag), settings));
  const [least, most] = model.observed;
  const x = [...model.start];
  const answer = add(parent, "output");
  const controls = x.map((value, j) => {
    const label = add(parent, "label");
    const canvas = add(label, "canvas", { width: 440, height: 260 });
    const levels = model.levels[j]?.values; // the slider then steps through their places
    const range = levels
      ? { step: 1, min: 0, max: levels.length - 1, value: levels.indexOf(value) }
      : { step: "any", min: model.low[j], max: model.high[j], value };
    const slider = add(label, "input", { type: "range", ...range });
    slider.autocomplete = "off"; // or the browser's Back would restore the thumb, and not x
    slider.oninput = () => {
      x[j] = levels ? levels[slider.valueAsNumber] : slider.valueAsNumber;
      update();
    };
    return { canvas, caption: add(label, "span") };
  });

  function drawCurve(canvas, j, y) {
    const levels = model.levels[j]?.values;
    const span = model.high[j] - model.low[j];
    const settings = levels ?? Array.from({ length: STEPS + 1 }, (_, step) => model.low[j] + span * step / STEPS);
    const share = (value) => levels ? levels.indexOf(value) / (levels.length - 1 || 1) : (value - model.low[j]) / (span || 1);
    const across = (value) => 12 + (canvas.width - 24) * share(value);
    const down = (value) => canvas.height * (0.9 - 0.8 * (value - least) / (most - least || 1));
    const pen = canvas.getContext("2d");
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.font = "20px sans-serif";
    pen.fillStyle = "#6b7280";
    for (const end of model.observed) pen.fillText(shown(end, most - least, 3), 4, down(end) + 7);
    pen.lineWidth = 4;
    let last;
    for (const setting of settings) {
      const moved = [...x];
      moved[j] = setting;
      const place = [across(moved[j]), down(mean(moved, model.table))];
      pen.strokeStyle = contains(model.boundary, moved) ? "#1f66ad" : "#e08a1e";
      pen.beginPath();
      if (levels) {
        pen.arc(...place, 8, 0, 2 * Math.PI);
      } else {
        pen.moveTo(...(last ?? place));
        pen.lineTo(...(last = place));
      }
      pen.stroke();
    }
    pen.fillStyle = "#1c2430";
    pen.beginPath();
    pen.arc(across(x[j]), down(y), 8, 0, 2 * Math.PI);
    pen.fill();
  }

  function update() {
    const y = mean(x, model.table);
    const isInside = contains(model.boundary, x);
    answer.textContent = `${model.response} = ${shown(y, most - least, 5)}${isInside ? "" : ", outside the data"}`;
    answer.className = isInside ? "" : "outside";
    controls.forEach(({ canvas, caption }, j) => {
      const spread = model.high[j] - model.low[j];
      const levels = model.levels[j];
      const setting = levels ? levels.labels[levels.values.indexOf(x[j])] : shown(Math.abs(x[j]) < 1e-6 * spread ? 0 : x[j], spread, 5);
      caption.textContent = `${model.inputs[j]} = ${setting}`;
      drawCurve(canvas, j, y);
    });
  }
  update();
}
