// Draws a plot with Plotly, once it comes near the screen. It keeps to what
// Plotly 2.6 and 4 both have.
"use strict";

const PLOT_HEIGHT = 400, CATEGORY_HEIGHT = 24;
const MAX_LABEL_CHARACTERS = 36, MAX_LOG_TICKS = 9;

/** By element, its plot, from when it is first drawn. */
const drawn = new Map();

/** Plotly reads tags and entities in every label. */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("\n", "<br>");
}

function brief(text) {
  return plain(text.length > MAX_LABEL_CHARACTERS ? text.slice(0, MAX_LABEL_CHARACTERS - 1) + "…" : text);
}

function describe(axis, value) {
  if (axis.categories.length) return axis.categories[value] ?? "";
  const round = (number) => String(Number(number.toPrecision(3)));
  if (!axis.isTime) return Number.isInteger(value) ? String(value) : round(value);
  const [scale, unit] = value >= 1e6 ? [1e6, "s"] : value >= 1e3 ? [1e3, "ms"] : [1, "µs"];
  return `${round(value / scale)} ${unit}`;
}

function describeTick(axis, value) {
  if (axis.isTime) return describe(axis, value);
  const power = Math.floor(Math.log10(value) / 3);
  return power >= 1 && power <= 5
    ? describe(axis, value / 1000 ** power) + " kMGTP"[power] : describe(axis, value);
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
  const factors = high - low < 0.7 ? [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8] : high - low < 2.5 ? [1, 2, 5] : [1];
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
  return { ...layout, rangemode: "tozero", tickvals, ticktext: tickvals.map((value) => describeTick(axis, value)) };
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
  const hasMarkers = ["points", "rings", "lineAndPoints"].includes(style);
  const trace = {
    name: brief(series.name), x: column("x"), y: column("y"), customdata: column("link"),
    hoverinfo: "text", hovertext: points.map((point) => hoverOf(plot, series, point)),
  };
  if (style === "bars")
    Object.assign(trace, { type: "bar", orientation: sideways ? "h" : "v", marker: { color: colour } });
  else
    Object.assign(trace, {
      mode: [hasLine && "lines", hasMarkers && "markers"].filter(Boolean).join("+"),
      line: { color: colour, width: style === "guide" ? 1.25 : 2, dash: style === "dashed" ? "dash" : "solid" },
      marker: {
        color: colour, symbol: style === "rings" ? "circle-open" : "circle", opacity: 0.85,
        size: points.map((point) => (style === "rings" ? 10 : 7) + 14 * Math.sqrt(point.weight ?? 0)),
        line: style === "rings" ? { width: 1.75 } : { width: 0.5, color: theme.card },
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
  for (const { style, name, points } of plot.series) {
    if (style !== "guide" || !name || !points.length) continue;
    const end = points.at(-1), rightwards = end.x > points[0].x;
    annotations.push(label(name, { x: at("x", end.x), y: at("y", end.y),
      xanchor: rightwards ? "right" : "left", yanchor: rightwards ? "bottom" : "top" }));
  }
  return { shapes, annotations };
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
  if (new Set(places).size < places.length) layout.barmode = "group";
  drawn.set(target, plot);
  return Plotly.react(target, traces, layout, {
    responsive: true, displaylogo: false, modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
  });
}

function plotOf(plot) {
  const target = element("div");
  const categories = plot.y.categories.length;
  target.style.height = (categories ? 100 + CATEGORY_HEIGHT * categories : PLOT_HEIGHT) + "px";
  const watcher = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    await draw(target, plot);
    target.on("plotly_click", ({ points }) => follow(points[0].customdata));
  }, { rootMargin: "100%" });
  watcher.observe(target);
  return card(plot.title, target);
}

function redrawPlots() {
  drawn.forEach((plot, target) => draw(target, plot));
}

function forgetPlots(parent) {
  for (const target of drawn.keys())
    if (parent.contains(target)) {
      Plotly.purge(target);
      drawn.delete(target);
    }
}
