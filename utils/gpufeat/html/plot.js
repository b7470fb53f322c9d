// Draws a plot with Plotly, once it comes near the screen. It keeps to what
// Plotly 2.6 and 4 both have.
"use strict";

const PLOT_HEIGHT = 430, CATEGORY_HEIGHT = 24, MAX_BAR_PIXELS = 26, ROOM_AROUND_BARS = 100;
const MAX_LABEL_CHARACTERS = 36, MAX_LOG_TICKS = 9, CROWD_POINTS = 60;
/** How far below its top a sloping guide has its label. */
const SLOPED_LABEL_DECADES = 0.6;
const RESIZE_PAUSE_MS = 100;

/** By element, its plot, from when it is first drawn. */
const drawn = new Map();

/** Plotly reads tags and entities in every label. */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("\n", "<br>");
}

function brief(text) {
  return plain(text.length > MAX_LABEL_CHARACTERS ? text.slice(0, MAX_LABEL_CHARACTERS - 1) + "…" : text);
}

const round = (number) => String(Number(number.toPrecision(3)));

function withPrefix(value) {
  const power = Math.floor(Math.log10(value) / 3);
  return power >= 1 && power <= 5 ? round(value / 1000 ** power) + " kMGTP"[power] : round(value);
}

function describe(axis, value) {
  if (axis.categories.length) return axis.categories[value] ?? "";
  if (!axis.isTime && value >= 1e9) return withPrefix(value);
  if (!axis.isTime) return Number.isInteger(value) ? String(value) : round(value);
  const [scale, unit] = value >= 1e6 ? [1e6, "s"] : value >= 1e3 ? [1e3, "ms"] : [1, "µs"];
  return `${round(value / scale)} ${unit}`;
}

/** Round values that span `values`, as close together as still reads well. */
function ticksOf(axis, values) {
  const top = values.reduce((a, b) => Math.max(a, b));
  if (!axis.logarithmic) {
    const decade = 10 ** Math.floor(Math.log10(top / 4));
    const step = decade * [5, 2, 1].find((factor) => factor === 1 || top / (decade * factor) >= 3);
    return Array.from({ length: Math.ceil(top / step) + 2 }, (_, i) => i * step);
  }
  const low = Math.log10(values.reduce((a, b) => Math.min(a, b))), high = Math.log10(top);
  // Around a single value, Plotly shows two decades.
  const factors = high > low && high - low < 0.7 ? [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8] : high - low < 2.5 ? [1, 2, 5] : [1];
  const step = Math.max(1, Math.ceil((high - low) / MAX_LOG_TICKS));
  const ticks = [];
  for (let power = step * Math.floor(low / step - 1); power <= high + step; power += step)
    ticks.push(...factors.map((factor) => Number(`${factor}e${power}`)));
  return ticks;
}

function axisOf(axis, values, theme) {
  const layout = {
    title: { text: plain(axis.title), standoff: 8, font: { size: 12 } },
    type: axis.logarithmic ? "log" : "linear",
    gridcolor: theme.rule, zerolinecolor: theme.rule, automargin: true,
    ticks: "outside", ticklen: 4, tickcolor: theme.card,
  };
  const positive = values.filter((value) => value > 0);
  if (axis.categories.length)
    return { ...layout, showgrid: false, zeroline: false,
      tickvals: axis.categories.map((_, i) => i), ticktext: axis.categories.map(brief) };
  if (!positive.length || !(axis.logarithmic || axis.isTime)) return layout;
  const tickvals = ticksOf(axis, positive);
  return { ...layout, rangemode: "tozero", tickvals, ticktext: tickvals.map((value) => (axis.isTime ? describe(axis, value) : withPrefix(value))) };
}

function hoverOf(plot, series, point) {
  const [across, along] = plot.y.categories.length ? ["y", "x"] : ["x", "y"];
  const line = (name) => (plot[name].title && plot[name].title + ": ") + describe(plot[name], point[name]);
  if (point.x === null || point.y === null) return "";
  const range = "low" in point
    ? ` (${describe(plot[along], point.low ?? 0)} to ${describe(plot[along], point.high ?? Infinity)})` : "";
  return plain([point.note, series.name, line(across), line(along) + range].filter(Boolean).join("\n"));
}

function bandOf({ points }, colour) {
  const ranged = points.filter((point) => "low" in point);
  const back = [...ranged].reverse();
  return {
    x: [...ranged, ...back].map((point) => point.x),
    y: [...ranged.map((point) => point.high), ...back.map((point) => point.low)],
    mode: "lines", line: { width: 0 }, fill: "toself", fillcolor: colour, opacity: 0.15,
    hoverinfo: "skip", showlegend: false,
  };
}

function tracesOf(plot, series, colour, theme) {
  const { style, points } = series;
  const column = (name) => points.map((point) => point[name]);
  const sideways = plot.y.categories.length > 0, along = sideways ? "x" : "y";
  const hasLine = !["points", "rings", "bars"].includes(style);
  const hasMarkers = ["points", "rings", "lineAndPoints", "path"].includes(style);
  const crowded = plot.series.some((each) => each.points.length > CROWD_POINTS);
  const trace = {
    name: brief(series.name), x: column("x"), y: column("y"), customdata: column("link"),
    hoverinfo: "text", hovertext: points.map((point) => hoverOf(plot, series, point)),
  };
  if (style === "bars")
    Object.assign(trace, { type: "bar", orientation: sideways ? "h" : "v", marker: { color: colour },
      text: points.map((point) => plain(point.label ?? "")), textposition: "outside", cliponaxis: false });
  else
    Object.assign(trace, {
      mode: [hasLine && "lines", hasMarkers && "markers"].filter(Boolean).join("+"),
      line: { color: colour, width: ["guide", "path"].includes(style) ? 1.25 : 2, dash: style === "dashed" ? "dash" : "solid" },
      marker: {
        color: colour, symbol: style === "rings" ? "circle-open" : "circle", opacity: 0.85,
        size: points.map((point, i) => style === "path"
          ? 3 + 4 * i / points.length : (style === "rings" ? 3 : 0) + (crowded ? 5 : 7) + 12 * Math.sqrt(point.weight ?? 0)),
        line: style === "rings" ? { width: crowded ? 0.75 : 1.5 } : { width: 0.5, color: theme.card },
      },
    });
  if (!points.some((point) => "low" in point)) return [trace];
  if (hasLine) return [bandOf(series, colour), trace];
  trace["error_" + along] = {
    array: points.map((point) => point.high - point[along] || NaN),
    arrayminus: points.map((point) => point[along] - point.low || NaN),
    color: style === "bars" ? theme.muted : colour, thickness: 1, width: 2,
  };
  return [trace];
}

/** Marks are lines, and they and the guides have labels. */
function labelsOf(plot, theme) {
  const at = (name, value) => (plot[name].logarithmic ? Math.log10(value) : value);
  const label = (text, place) => ({
    text: plain(text), showarrow: false, font: { size: 11, color: theme.muted }, ...place });
  const shapes = [], annotations = [];
  for (const [name, other] of [["x", "y"], ["y", "x"]])
    for (const { value, label: text } of plot[name].marks) {
      const refs = { [name + "ref"]: name, [other + "ref"]: "paper" };
      shapes.push({ type: "line", line: { color: theme.guide, width: 1.25, dash: "dot" }, ...refs,
        [name + "0"]: value, [name + "1"]: value, [other + "0"]: 0, [other + "1"]: 1 });
      annotations.push(label(text, { ...refs, [name]: at(name, value), [other]: 1,
        xanchor: name === "x" ? "left" : "right", yanchor: name === "x" ? "top" : "bottom" }));
    }
  const guides = plot.series.filter(({ style, name, points }) => style === "guide" && name && points.length);
  // Of three or more guides of a kind, the last has its label beneath it, where there is room.
  const isLevel = ({ points }) => points[0].y === points.at(-1).y;
  const isBeneath = (guide) => guides.filter((other) => isLevel(other) === isLevel(guide)).slice(2).at(-1) === guide;
  for (const guide of guides) {
    const [[x0, y0], [x1, y1]] = [guide.points[0], guide.points.at(-1)].map(({ x, y }) => [at("x", x), at("y", y)]);
    const rest = isLevel(guide) ? 0.01 : Math.min(0.5, Math.max(0.08, SLOPED_LABEL_DECADES / Math.abs(y1 - y0)));
    annotations.push(label(guide.name, {
      x: x1 - rest * (x1 - x0), y: y1 - rest * (y1 - y0), yshift: isBeneath(guide) ? -9 : 9,
      ...(isLevel(guide) ? { xanchor: "right" } : { name: String((y1 - y0) / (x1 - x0)) }),
    }));
  }
  return { shapes, annotations };
}

/** Turns the labels that have a slope for their name, as the axes now stand. */
function turnLabels(target) {
  const { xaxis, yaxis, annotations = [] } = target.layout;
  const area = target.querySelector(".nsewdrag")?.getBoundingClientRect();
  if (!area?.width) return;
  const span = (axis) => axis.range[1] - axis.range[0];
  const aspect = (area.height / span(yaxis)) / (area.width / span(xaxis));
  const turns = {};
  annotations.forEach(({ name: slope, textangle = 0 }, i) => {
    const angle = -Math.atan(slope * aspect) * 180 / Math.PI;
    if (Math.abs(angle - textangle) > 1) turns[`annotations[${i}].textangle`] = angle;
  });
  if (Object.keys(turns).length) return Plotly.relayout(target, turns);
}

function draw(target, plot) {
  const style = getComputedStyle(document.body);
  const theme = Object.fromEntries(["card", "text", "muted", "rule", "guide", "palette"].map(
    (name) => [name, style.getPropertyValue("--" + name).trim()]));
  const palette = theme.palette.split(/\s+/);
  const colours = new Map();
  const traces = plot.series.flatMap((series) => {
    const listed = series.style !== "guide" && !colours.has(series.name);
    if (listed) colours.set(series.name, colours.size);
    const colour = series.style === "guide"
      ? theme.guide : palette[(series.colour ?? colours.get(series.name)) % palette.length];
    return tracesOf(plot, series, colour, theme).map((trace) =>
      ({ legendgroup: series.name, showlegend: listed && series.name !== "", ...trace }));
  });
  const valuesOn = (name) => traces.flatMap((trace) => trace[name]);
  const layout = {
    ...labelsOf(plot, theme),
    xaxis: axisOf(plot.x, valuesOn("x"), theme), yaxis: axisOf(plot.y, valuesOn("y"), theme),
    font: { family: style.fontFamily, size: 12, color: theme.muted },
    paper_bgcolor: theme.card, plot_bgcolor: theme.card, margin: { l: 56, r: 20, t: 12, b: 46 },
    showlegend: colours.size > 1, hovermode: "closest", barmode: "overlay", bargap: 0.3,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", tracegroupgap: 0, font: { color: theme.text } },
    hoverlabel: { align: "left", bgcolor: theme.card, bordercolor: theme.guide, font: { color: theme.text } },
  };
  if (plot.y.categories.length) layout.yaxis.range = [plot.y.categories.length - 0.4, -0.6];
  // Series with a bar in the same place stand side by side.
  const places = plot.series.filter((series) => series.style === "bars").flatMap(
    (series) => series.points.map((point) => (plot.y.categories.length ? point.y : point.x)));
  if (!places.length) layout.xaxis.showgrid = layout.yaxis.showgrid = true;
  if (new Set(places).size < places.length) layout.barmode = "group";
  else if (plot.y.categories.length) {
    const rowPixels = (target.clientHeight - ROOM_AROUND_BARS) / plot.y.categories.length;
    for (const trace of traces) if (trace.type === "bar") trace.width = Math.min(0.7, MAX_BAR_PIXELS / rowPixels);
  }
  if (plot.series.some((series) => series.points.some((point) => point.label))) layout.margin.r = 64;
  drawn.set(target, plot);
  Object.assign(layout, { width: target.clientWidth, height: target.clientHeight });
  return Plotly.react(target, traces, layout, {
    displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
  }).then(turnLabels);
}

function plotOf(plot) {
  const target = element("div", "plot");
  const categories = plot.y.categories.length;
  target.style.minHeight = (categories ? ROOM_AROUND_BARS + CATEGORY_HEIGHT * categories : PLOT_HEIGHT) + "px";
  const watcher = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    await draw(target, plot);
    target.on("plotly_relayout", () => turnLabels(target));
    target.on("plotly_click", ({ points }) => follow(points[0].customdata));
  }, { rootMargin: "100%" });
  watcher.observe(target);
  return card(plot.title, target);
}

function redrawPlots() {
  drawn.forEach((plot, target) => draw(target, plot));
}

let pendingRedraw;
addEventListener("resize", () => {
  clearTimeout(pendingRedraw);
  pendingRedraw = setTimeout(redrawPlots, RESIZE_PAUSE_MS);
});

function forgetPlots(parent) {
  for (const target of drawn.keys())
    if (parent.contains(target)) {
      Plotly.purge(target);
      drawn.delete(target);
    }
}
