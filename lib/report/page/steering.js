// What the pointer and the keyboard do to the chart.
/// <reference path="chart.js" />
"use strict";

/** @param {Chart} chart */
function listenToControls(chart) {
  inputById("search").oninput = () => chart.changed();
  for (const id of ["shape", "rank", "bands", "rss"]) byId(id).onchange = () => chart.changed();
  byId("unzoom").onclick = () => chart.zoomTo(null);
  byId("unpick").onclick = () => {
    chart.picked.clear();
    chart.changed();
  };
  window.onresize = () => chart.draw();
  matchMedia("(prefers-color-scheme: dark)").onchange = () => chart.render();
  window.onpointerdown = (event) => void (chart.pressed = event.button === 0 && !(event.target instanceof HTMLSelectElement));
  window.onpointerup = window.onpointercancel = () => void (chart.pressed = false);
  window.onkeydown = (event) => {
    if (event.target === byId("search")) return;
    if (event.key === "Escape") chart.zoomTo(null);
    if (event.key !== "/") return;
    event.preventDefault();
    inputById("search").select();
  };
}

/** @param {Chart} chart */
function listenToPointer(chart) {
  const { plot } = chart;
  /** @param {MouseEvent} event */
  const pointAt = (event) => chart.moveCursor({ point: chart.profile.nearest(plot.timeAt(event)), y: event.offsetY });
  plot.canvas.onpointermove = (event) => (chart.pressed ? chart.moveCursor(null) : pointAt(event));
  // A finger cannot hover, so what it taps stays read out after it has left.
  plot.canvas.onpointerleave = (event) => void (event.pointerType === "touch" || chart.moveCursor(null));
  plot.canvas.onblur = () => chart.moveCursor(null);
  plot.canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const [from, to] = chart.zoom ?? [plot.from, plot.to];
    const centre = clamp(plot.timeAt(event), from, to);
    const scale = Math.exp(clamp(event.deltaY, -50, 50) / 150);
    chart.zoomTo([centre - (centre - from) * scale, centre + (to - centre) * scale]);
  };
  listenForDrags(chart, plot, () => plot.restore(), pointAt);
  listenForDrags(chart, chart.overview, () => chart.overview.draw(chart.profile, null), () => chart.draw());
}

/**
 * @param {Chart} chart
 * @param {Surface} surface
 * @param {() => void} clear takes the last selection off it
 * @param {(event: PointerEvent) => void} tap
 */
function listenForDrags(chart, surface, clear, tap) {
  const { canvas } = surface;
  let anchor = 0;
  /** @param {PointerEvent} event @returns {[number, number]} */
  const span = (event) => [Math.min(anchor, surface.timeAt(event)), Math.max(anchor, surface.timeAt(event))];
  canvas.ondblclick = () => chart.zoomTo(null);
  canvas.onpointerdown = (event) => {
    anchor = surface.timeAt(event);
    if (event.button === 0) canvas.setPointerCapture(event.pointerId);
  };
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    clear();
    surface.select(...span(event));
  });
  canvas.onpointerup = (event) => {
    const [from, to] = span(event);
    if (event.button === 0 && chart.pressed && surface.x(to) - surface.x(from) > 4) chart.zoomTo([from, to]);
    else tap(event);
  };
}

/**
 * Shows `width` steps between samples from `first` on, or as near to that as the profile allows.
 * @param {Chart} chart @param {number} first @param {number} width
 */
function showPoints(chart, first, width) {
  const { times, end } = chart.profile;
  const steps = Math.min(end, Math.max(1, Math.round(width)));
  const start = clamp(Math.round(first), 0, end - steps);
  chart.zoomTo([times[start], times[start + steps]]);
}

/**
 * @param {Chart} chart
 * @param {KeyboardEvent} event
 * @returns {boolean} whether the key means something here
 */
function pressOnPlot(chart, { key, shiftKey }) {
  const { first, last, bands } = chart.scene;
  const width = last - first;
  const stride = shiftKey ? Math.ceil(width / 10) : 1;
  let point = clamp(chart.cursor?.point ?? last, first, last);
  let band = chart.bandUnderCursor();
  const index = band ? bands.indexOf(band) : bands.length;
  /** @param {number} scale */
  const zoomBy = (scale) => showPoints(chart, point - (point - first) * scale, width * scale);
  if (key === "ArrowLeft") point = Math.max(0, point - stride);
  else if (key === "ArrowRight") point = Math.min(chart.profile.end, point + stride);
  else if (key === "Home") point = first;
  else if (key === "End") point = last;
  else if (key === "ArrowUp") band = bands[band ? index + 1 : 0];
  else if (key === "ArrowDown") band = bands[index - 1];
  else if (key === "+" || key === "=") zoomBy(0.5);
  else if (key === "-") zoomBy(2);
  else if (key !== "Enter" && key !== " ") return false;
  else if (band?.series) chart.pick(band.series);
  if (point < first || point > last) showPoints(chart, point < first ? point : point - width, width);
  chart.moveCursor({ point, key: band && (band.series?.key ?? null) });
  return true;
}

/** @param {Chart} chart */
function listenToKeyboard(chart) {
  chart.plot.canvas.onkeydown = (event) => {
    const isBrowsers = event.ctrlKey || event.metaKey || event.altKey;
    if (!isBrowsers && pressOnPlot(chart, event)) event.preventDefault();
  };
}

if (isFeed()) {
  feed(byId("data").textContent ?? "");
} else {
  const chart = new Chart(byId("data").textContent ?? "");
  [listenToControls, listenToPointer, listenToKeyboard].forEach((listen) => listen(chart));
  chart.start();
}
