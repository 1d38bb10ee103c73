const AXIS = {
  showline: true, linecolor: "#6b7280", ticks: "outside", ticklen: 4, tickcolor: "#6b7280", gridcolor: "#eef0f3",
  minorloglabels: "complete", zeroline: false, automargin: true, exponentformat: "power", minexponent: 6, title: { standoff: 6, font: { size: 12 } },
};
// A figure with more would hold the page up, so its panels are drawn as they come into view.
const MOST_PROMPT_MARKERS = 5000;
const IS_TOUCHED = matchMedia("(pointer: coarse)").matches;
const LOOK = {
  font: { family: "system-ui, sans-serif", size: 12, color: "#1c2430" },
  margin: { l: 58, r: 12, t: 24, b: 42 },
  separators: ".",
  showlegend: false,
  barmode: "overlay",
  hovermode: "closest",
  dragmode: IS_TOUCHED ? false : "zoom", // or a finger could not scroll past a plot
  modebar: { bgcolor: "rgba(0,0,0,0)", color: "#9aa3af", activecolor: "#1f66ad" },
  xaxis: AXIS,
  yaxis: AXIS,
  coloraxis: { colorbar: { thickness: 12, outlinewidth: 0, xpad: 4, ypad: 8, exponentformat: "power", minexponent: 6 } },
};
const CONFIG = {
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]], // none of which reaches out
  displayModeBar: IS_TOUCHED || "hover",
  displaylogo: false,
  doubleClick: "reset",
  showTips: false,
  typesetMath: false,
};

// What a point says of itself, as pairs of a name and a text.
function pointNotes(point, panel, tables) {
  const { hover, type, marker } = panel.traces[point.curveNumber];
  if (hover.table !== undefined) {
    const [row, column] = type === "heatmap" ? point.pointNumber : [];
    const at = hover.rows[type === "heatmap" ? row * point.data.x.length + column : point.pointNumber];
    const text = ({ values, texts, spread }) => texts?.[values[at]] ?? (isNaN(values[at]) ? "" : shown(values[at], spread, 4));
    return tables[hover.table].map((each) => [each.name, text(each)]).filter(([, value]) => value);
  }
  const notes = ["x", "y"].map((which, k) => {
    const { levels, tickvals, range, type: scale } = panel.layout[`${which}axis`];
    const isLength = type === "bar" && (point.data.orientation === "h") === (which === "x");
    const value = isLength ? point.data[which][point.pointNumber] : point[which];
    const gaps = levels && tickvals.map((tick) => Math.abs(tick - value));
    const spread = scale === "log" ? 0 : Math.abs(range[1] - range[0]);
    return [panel.names[k], levels?.[gaps.indexOf(Math.min(...gaps))] ?? shown(value, spread, 4)];
  });
  if (hover.colour !== undefined) notes.push([hover.colour, shown(point.z ?? marker.color[point.pointNumber], 0, 4)]);
  return notes;
}

// Plotly's own labels read HTML, and are cut off by a small panel. This one takes text, and wraps.
function showTip(tip, label, notes, { clientX, clientY }) {
  tip.replaceChildren();
  if (label) add(tip, "caption", { textContent: label });
  for (const [name, text] of notes) {
    const row = add(tip, "tr");
    add(row, "th", { textContent: name });
    add(row, "td", { textContent: text });
  }
  tip.hidden = false;
  const GAP = 14;
  const { clientWidth, clientHeight } = document.documentElement;
  tip.style.left = "0";
  const { width, height } = tip.getBoundingClientRect();
  const beside = (at, size, room) => Math.max(0, at + GAP + size < room ? at + GAP : at - GAP - size);
  tip.style.left = `${beside(clientX, width, clientWidth)}px`;
  tip.style.top = `${beside(clientY, height, clientHeight)}px`;
}

// Panels that share an axis zoom together.
function follow(plot, panel, plots) {
  for (const [which, others] of Object.entries(panel.linked)) {
    const range = (each) => each.layout[`${which}axis`].range;
    for (const other of others.map((k) => plots[k]).filter((each) => each.layout)) {
      if (String(range(other)) !== String(range(plot))) Plotly.relayout(other, { [`${which}axis.range`]: [...range(plot)] });
    }
  }
}

function drawPanel(k, plots, { panels, notes }, tip) {
  const [plot, panel] = [plots[k], panels[k]];
  if (plot.layout) return;
  const layout = { ...panel.layout, template: { layout: LOOK }, width: plot.clientWidth, height: plot.clientHeight };
  Plotly.newPlot(plot, panel.traces, layout, CONFIG);
  const describe = ({ points: [point], event }) => {
    const label = panel.traces[point.curveNumber].hover.label;
    showTip(tip, label, pointNotes(point, panel, notes), event.changedTouches?.[0] ?? event);
  };
  plot.on("plotly_hover", describe);
  plot.on("plotly_click", describe);
  plot.on("plotly_unhover", () => (tip.hidden = true));
  plot.on("plotly_relayout", () => follow(plot, panel, plots));
  new ResizeObserver(() => {
    const isChanged = plot.clientWidth !== plot.layout.width && !matchMedia("print").matches;
    if (isChanged && plot.clientWidth) Plotly.relayout(plot, { width: plot.clientWidth });
  }).observe(plot);
}

function addPlots(element, tip) {
  const figure = unpacked(element);
  const plots = [...element.querySelectorAll(".plot")];
  const dots = figure.panels.flatMap((panel) => panel.traces).filter((trace) => trace.mode === "markers");
  const isHeavy = dots.reduce((count, trace) => count + trace.x.length, 0) > MOST_PROMPT_MARKERS;
  plots.forEach((plot, k) => {
    const draw = () => drawPanel(k, plots, figure, tip);
    if (!isHeavy) return draw();
    new IntersectionObserver((seen) => seen.at(-1).isIntersecting && draw(), { rootMargin: "300px" }).observe(plot);
    addEventListener("beforeprint", draw);
  });
}

function addAllPlots() {
  const tip = add(document.body, "table", { className: "tip", hidden: true });
  addEventListener("scroll", () => (tip.hidden = true));
  for (const figure of document.querySelectorAll("figure.plots")) addPlots(figure, tip);
  // A page is laid out for paper with no script running, so there the drawings scale to fit.
  addEventListener("beforeprint", () => {
    for (const drawing of document.querySelectorAll(".plot .main-svg")) {
      drawing.setAttribute("viewBox", `0 0 ${drawing.getAttribute("width")} ${drawing.getAttribute("height")}`);
    }
  });
  addEventListener("afterprint", () => {
    for (const drawing of document.querySelectorAll(".plot .main-svg")) drawing.removeAttribute("viewBox");
  });
}
