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

// One input's slider and its box, which agree. `value` is NaN while the box holds no number.
function control(element, model, j, changed) {
  const slider = element.querySelector("[type=range]");
  const box = element.querySelector(".typed");
  const levels = model.levels[j]?.values; // the slider then steps through their places
  const span = model.high[j] - model.low[j];
  const text = (value) => shown(Math.abs(value) < 1e-6 * span ? 0 : value, span, 5);
  const own = { canvas: element.querySelector("canvas") };

  function fromSlider() {
    // A slider keeps 15 digits, which may put its ends just beyond the data.
    own.value = levels?.[slider.valueAsNumber] ?? Math.min(Math.max(slider.valueAsNumber, model.low[j]), model.high[j]);
    box.value = levels ? slider.value : text(own.value);
    box.ariaInvalid = false;
  }

  function fromBox() {
    const typed = box.value.trim().replace("−", "-");
    // A comma may be a decimal mark or a separator of thousands, so it is refused.
    const number = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(typed) ? Number(typed) : NaN;
    own.value = levels?.[number] ?? number;
    box.ariaInvalid = !Number.isFinite(number);
    if (Number.isFinite(number)) slider.value = number;
  }

  // The browser's Back restores the controls, without an event. A dragged value has the more digits.
  own.read = () => (!box.value || box.value === text(slider.valueAsNumber) ? fromSlider() : fromBox());
  slider.oninput = () => (fromSlider(), changed());
  box.oninput = box.onchange = (event) => {
    if (event.type === "change" && !levels) return; // a text box reports late, on losing the focus
    fromBox();
    changed();
  };
  return own;
}

function addSliders(parent, functions) {
  const STEPS = 48;
  const BAND = 1.96;
  const model = unpacked(parent);
  const mean = (x) => functions.mean(x, model.table);
  const std = standardDeviation(model.interval, functions);
  const [least, most] = model.observed;
  const answer = parent.querySelector("output");
  const interval = parent.querySelector(".interval");
  const controls = [...parent.querySelectorAll(".control")].map((each, j) => control(each, model, j, update));

  function drawCurve(canvas, x, j, y, reach) {
    const levels = model.levels[j]?.values;
    const low = Math.min(model.low[j], x[j]);
    const span = Math.max(model.high[j], x[j]) - low;
    const settings = levels ?? Array.from({ length: STEPS + 1 }, (_, step) => low + span * step / STEPS);
    const share = (value) => levels ? levels.indexOf(value) / (levels.length - 1 || 1) : (value - low) / (span || 1);
    const across = (value) => 12 + (canvas.width - 24) * share(value);
    const down = (value) => canvas.height * (0.9 - 0.8 * (value - least) / (most - least || 1));
    const pen = canvas.getContext("2d");
    pen.font = "24px sans-serif";
    pen.fillStyle = "#6b7280";
    for (const end of model.observed) pen.fillText(shown(end, most - least, 3), 4, down(end) + 8);
    pen.lineWidth = 4;
    let last;
    for (const setting of settings) {
      const moved = x.with(j, setting);
      const place = [across(setting), down(mean(moved))];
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
    pen.fillRect(across(x[j]) - 1.5, down(y + reach), 3, down(y - reach) - down(y + reach));
    pen.beginPath();
    pen.arc(across(x[j]), down(y), 7, 0, 2 * Math.PI);
    pen.fill();
  }

  function intervalText(y, reach) {
    const { error } = model.interval;
    if (Number.isNaN(reach)) return "This page has no interval outside the data. The model's std gives one.";
    const spread = Math.min(most - least, 10 * reach);
    const ends = `95% interval: ${shown(y - reach, spread, 4)} to ${shown(y + reach, spread, 4)}`;
    if (error === undefined) return ends;
    return `${ends}. Its width is approximate: within ${Math.ceil(100 * error)}% of the model's at 19 points in 20.`;
  }

  function update() {
    const x = controls.map((each) => each.value);
    for (const { canvas } of controls) canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
    const unread = x.findIndex((value) => !Number.isFinite(value));
    if (unread >= 0) {
      answer.textContent = `Type a number for ${model.inputs[unread]}, such as 1500.5 or 1.5e3`;
      answer.className = "outside";
      interval.textContent = "";
      return;
    }
    const y = mean(x);
    const isInside = contains(model.boundary, x);
    const reach = isInside || model.interval.error === undefined ? BAND * std(x) : NaN;
    answer.textContent = `${model.response} = ${shown(y, most - least, 5)}${isInside ? "" : ", outside the data"}`;
    answer.className = isInside ? "" : "outside";
    interval.textContent = intervalText(y, reach);
    controls.forEach(({ canvas }, j) => drawCurve(canvas, x, j, y, reach));
  }

  function refresh() {
    for (const each of controls) each.read();
    update();
  }
  refresh();
  addEventListener("pageshow", () => setTimeout(refresh));
}
