// The chart's page: what the reader has chosen, and the parts that show it.
/// <reference path="follow.js" />
/// <reference path="plot.js" />
/// <reference path="table.js" />
"use strict";

const CONTROLS = ["search", "shape", "rank", "bands"];

/** @param {number} bytes @param {string} per */
function signedSize(bytes, per = "") {
  if (Math.abs(bytes) < 0.5) return make("span", "dim", "–");
  return make("span", bytes > 0 ? "up" : "down", `${bytes > 0 ? "+" : ""}${formatSize(bytes)}${per}`);
}

/**
 * Keeps two figures or so.
 * @param {number} seconds
 */
function formatSpan(seconds) {
  const unit = seconds < 10 ? 0.01 : seconds < 120 ? 0.1 : seconds < 7200 ? 1 : 60;
  return formatTime(Math.round(seconds / unit) * unit);
}

class Chart {
  /** @param {string} json */
  constructor(json) {
    this.json = json;
    this.profile = new Profile(JSON.parse(json));
    this.plot = new Plot(byId("plot"));
    this.overview = new Overview(byId("overview"));
    /** @type {Table<Trend>} */
    this.table = new Table(byId("keys"), this.columns(), "Size", (row, trend) => this.bind(row, trend.series));
    /** @type {[number, number] | null} The times in view, or null for all. */
    this.zoom = null;
    /** @type {Set<string>} The keys that the reader wants charted alone. */
    this.picked = new Set();
    /** @type {Map<string, string>} A key keeps its colour for as long as it has a band. */
    this.colours = new Map();
    /** @type {{point: number, y: number} | null} */
    this.cursor = null;
    /** Whether a button is held down, during which new data must not move things. */
    this.pressed = false;
    /** @type {Scene} */
    this.scene = { profile: this.profile, bands: [], first: 0, last: 0, shape: "", withRss: false };
  }

  start() {
    this.restoreChoices();
    this.listen();
    this.render();
    if (this.profile.data.running) follow((json) => this.update(json));
  }

  /** @param {string | null} json */
  update(json) {
    if (json && json !== this.json && !this.pressed) {
      this.json = json;
      this.profile = new Profile(JSON.parse(json));
      this.render();
    }
    this.showStatus();
    return this.profile.data.running;
  }

  /** The address holds the view, so that it survives a reload and can be passed on. */
  saveChoices() {
    const choices = new URLSearchParams(CONTROLS.map((id) => [id, inputById(id).value]));
    if (inputById("rss").checked) choices.set("rss", "1");
    if (this.zoom) choices.set("zoom", this.zoom.join("_"));
    this.picked.forEach((key) => choices.append("key", key));
    location.replace(`#${choices}`);
  }

  restoreChoices() {
    const choices = new URLSearchParams(location.hash.slice(1));
    for (const id of CONTROLS) {
      const control = inputById(id);
      const usual = control.value;
      control.value = choices.get(id) ?? usual;
      control.value = control.value || usual;
    }
    inputById("rss").checked = choices.has("rss");
    const [from, to] = (choices.get("zoom") ?? "").split("_").map(Number);
    this.zoom = from < to ? [from, to] : null;
    this.picked = new Set(choices.getAll("key"));
  }

  changed() {
    this.saveChoices();
    this.render();
  }

  /** @param {[number, number] | null} span */
  zoomTo(span) {
    const { times, end } = this.profile;
    this.zoom = span && (span[0] > times[0] || span[1] < times[end]) ? span : null;
    this.cursor = null;
    this.changed();
  }

  /** The points at the two edges, which differ if they can. */
  pointsInView() {
    const { profile, zoom } = this;
    if (!zoom) return [0, profile.end];
    const first = clamp(profile.nearest(zoom[0]), 0, Math.max(0, profile.end - 1));
    return [first, Math.min(profile.end, Math.max(first + 1, profile.nearest(zoom[1])))];
  }

  render() {
    const { profile } = this;
    const [first, last] = this.pointsInView();
    const matches = matcher(inputById("search").value);
    const listed = profile.series.filter((series) => matches(series.key));
    const charted = this.picked.size ? profile.series.filter((series) => this.picked.has(series.key)) : listed;
    /** @param {Series[]} many */
    const trends = (many) => many.map((series) => profile.trend(series, first, last)).filter((trend) => trend.peak > 0);
    const rows = trends(listed);
    const bands = this.chooseBands(charted === listed ? rows : trends(charted), charted.length === profile.series.length);
    this.scene = { profile, bands, first, last, shape: inputById("shape").value, withRss: inputById("rss").checked };
    this.showHeader();
    this.showControls();
    this.showLegend();
    this.table.show(rows);
    this.draw();
  }

  /** @param {Trend[]} trends @param {boolean} isWholeHeap @returns {Band[]} */
  chooseBands(trends, isWholeHeap) {
    const { profile } = this;
    const rank = /** @type {"mean" | "peak" | "rate"} */ (inputById("rank").value);
    const ranked = [...trends].sort((a, b) => b[rank] - a[rank]);
    const top = ranked.splice(0, Number(inputById("bands").value));
    this.assignColours(top.map((trend) => trend.series.key));
    // With the steady bands beneath, they stay level and what grows stands out.
    top.sort((a, b) => a.travel - b.travel || a.mean - b.mean);
    const bands = top.map(({ series }) => ({ series, colour: this.colourOf(series), sizes: profile.sum([series]) }));
    const sizes = isWholeHeap
      ? Float64Array.from(profile.totals, (total, point) =>
        Math.max(0, bands.reduce((rest, band) => rest - band.sizes[point], total)))
      : profile.sum(ranked.map((trend) => trend.series));
    return sizes.some((size) => size > 0) ? [{ series: null, colour: themeColour("other"), sizes }, ...bands] : bands;
  }

  /** @param {string[]} keys */
  assignColours(keys) {
    this.colours = new Map([...this.colours].filter(([key]) => keys.includes(key)));
    const taken = new Set(this.colours.values());
    const free = PALETTE.filter((colour) => !taken.has(colour));
    keys.filter((key) => !this.colours.has(key)).forEach((key, index) => this.colours.set(key, free[index]));
  }

  /** @param {Series} series */
  colourOf(series) {
    return this.colours.get(series.key) ?? themeColour("other");
  }

  /**
   * In a unit of time that suits the span in view.
   * @param {number} rate
   */
  formatRate(rate) {
    const { profile, first, last } = this.scene;
    const span = profile.times[last] - profile.times[first];
    return span < 120 ? signedSize(rate, "/s") : span < 7200 ? signedSize(rate * 60, "/min") : signedSize(rate * 3600, "/h");
  }

  /** @param {Series | null} series @param {number} point @param {number} size */
  formatAt(series, point, size) {
    return (series && this.profile.isEstimate(series, point) ? "≈ " : "") + formatSize(size);
  }

  /** @returns {Column<Trend>[]} */
  columns() {
    return [
      { title: "Key", order: (t) => t.series.key,
        show: (t) => make("span", "", swatch(this.colourOf(t.series)), keyLabel(t.series.key, true)) },
      { title: "Trend", help: "From zero to its own peak",
        show: (t) => sparkline(this.profile, t, this.scene.first, this.scene.last, this.colourOf(t.series)) },
      { title: "Size", help: "At the right edge of the chart", order: (t) => t.last,
        show: (t) => this.formatAt(t.series, this.scene.last, t.last) },
      { title: "Share", help: "Of the live heap", order: (t) => t.last,
        show: (t) => formatShare(t.last, this.profile.totals[this.scene.last]) },
      { title: "Closures", help: "Known for the last sample only", order: (t) => t.series.count,
        show: (t) => (this.scene.last === this.profile.end ? formatCount(t.series.count) : make("span", "dim", "–")) },
      { title: "Peak", order: (t) => t.peak, show: (t) => formatSize(t.peak) },
      { title: "Change", help: "From the left edge of the chart to the right, without restarts", order: (t) => t.change,
        show: (t) => signedSize(t.change) },
      { title: "Growth", help: "The slope of the line that fits best, within each run of the program", order: (t) => t.rate,
        show: (t) => this.formatRate(t.rate) },
    ];
  }

  showHeader() {
    const { profile, first, last } = this.scene;
    const { data, times, end } = profile;
    const total = profile.trend(profile.total, first, last);
    /** @type {[string, string | Node][]} */
    const figures = [["Live heap", formatSize(total.last)], ["Peak", formatSize(total.peak)], ["Growth", this.formatRate(total.rate)]];
    if (profile.rss[last]) figures.push(["RSS", formatSize(profile.rss[last])]);
    const duration = end ? ` in ${formatSpan(times[end] - times[0])}` : "";
    showHeader(data, "heap profile", [counted(data.samples, "sample") + duration], figures);
    this.showStatus();
    const incomplete = profile.missed.filter(Boolean).length;
    showWarning(incomplete ? `Part of the heap could not be decoded in ${counted(incomplete, "sample")} (▼), whose sizes are too low.` : "");
    byId("notes").textContent = [
      "Click a key to chart it alone.",
      data.samples > times.length && `${formatCount(times.length)} of the ${counted(data.samples, "sample")} are kept here, with the first, the highest and the latest.`,
      profile.whole.length < times.length && "Some samples list their largest keys only; there, a size marked ≈ is an estimate.",
    ].filter(Boolean).join(" ");
  }

  /** A profiler that was killed never says that it has finished. */
  showStatus() {
    const { data, times, end } = this.profile;
    const silence = (Date.now() - data.timestamp) / 1000;
    const isOverdue = data.timestamp > 0 && end > 0 && silence > 30 + 3 * (times[end] - times[end - 1]);
    byId("status").textContent = !data.running ? "finished" : isOverdue ? `no sample for ${formatSpan(Math.round(silence))}` : "live";
    byId("status").classList.toggle("live", data.running && !isOverdue);
  }

  showControls() {
    const { profile, first, last } = this.scene;
    byId("unzoom").textContent = `${formatSpan(profile.times[first])} to ${formatSpan(profile.times[last])} ×`;
    byId("unzoom").hidden = !this.zoom;
    byId("hint").hidden = Boolean(this.zoom);
    byId("unpick").textContent = `${counted(this.picked.size, "key")} picked ×`;
    byId("unpick").hidden = !this.picked.size;
    inputById("rss").disabled = !profile.rss.some(Boolean) || this.scene.shape === "share";
  }

  /** @param {string} tag @param {Band} band @param {number} point */
  entry(tag, { series, colour, sizes }, point) {
    const label = series ? keyLabel(series.key, false) : make("span", "name dim", "other");
    return make(tag, "entry", swatch(colour), label, make("span", "", this.formatAt(series, point, sizes[point])));
  }

  showLegend() {
    byId("legend").replaceChildren(...this.scene.bands.map((band) => {
      const entry = this.entry("li", band, this.scene.last);
      if (band.series) this.bind(entry, band.series);
      return entry;
    }).reverse());
  }

  /**
   * The legend reads out the sample under the cursor.
   * @param {number} point
   * @param {Band | null} lit
   */
  showSizes(point, lit) {
    [...this.scene.bands].reverse().forEach((band, index) => {
      const entry = byId("legend").children[index];
      entry.classList.toggle("lit", band === lit);
      entry.lastElementChild?.replaceChildren(this.formatAt(band.series, point, band.sizes[point]));
    });
  }

  /**
   * Makes an element light up its key's band, and pick the key.
   * @param {HTMLElement} element
   * @param {Series} series
   */
  bind(element, series) {
    element.classList.add("pickable");
    element.classList.toggle("picked", this.picked.has(series.key));
    element.onpointerenter = () => this.draw(this.scene.bands.find((band) => band.series === series));
    element.onpointerleave = () => this.draw();
    element.onclick = () => {
      if (!this.picked.delete(series.key)) this.picked.add(series.key);
      this.changed();
    };
  }

  /** @param {Band} [lit] */
  draw(lit) {
    const { profile, first, last } = this.scene;
    this.plot.draw(this.scene, lit);
    this.overview.draw(profile, this.zoom && [profile.times[first], profile.times[last]]);
    this.showCursor();
  }

  showCursor() {
    const { plot, scene, cursor } = this;
    const { profile } = scene;
    const tooltip = byId("tooltip");
    plot.restore();
    tooltip.hidden = !cursor;
    const point = clamp(cursor?.point ?? scene.last, scene.first, scene.last);
    const band = cursor && scene.bands[plot.bandAt(scene, point, cursor.y)];
    this.showSizes(point, band);
    if (!cursor) return;
    const rss = profile.rss[point] ? ` · RSS ${formatSize(profile.rss[point])}` : "";
    tooltip.replaceChildren(
      make("p", "", make("b", "", formatTime(Math.round(profile.times[point] * 100) / 100)), ` · live ${formatSize(profile.totals[point])}${rss}`),
      make("p", "up", profile.missed[point] ? `Incomplete: ${counted(profile.missed[point], "closure")} missed` : ""),
      band ? this.entry("div", band, point) : "");
    plot.rule(profile.times[point], themeColour("text"));
    const x = plot.x(profile.times[point]);
    const fitsLeft = x - tooltip.offsetWidth - 14 > 0;
    tooltip.style.left = `${fitsLeft ? x - tooltip.offsetWidth - 14 : x + 14}px`;
    tooltip.style.top = `${clamp(cursor.y - tooltip.offsetHeight - 10, 0, plot.bottom - tooltip.offsetHeight)}px`;
  }

  listen() {
    const search = inputById("search");
    search.oninput = () => this.changed();
    for (const id of ["shape", "rank", "bands", "rss"]) byId(id).onchange = () => this.changed();
    byId("unzoom").onclick = () => this.zoomTo(null);
    byId("unpick").onclick = () => {
      this.picked.clear();
      this.changed();
    };
    window.onresize = () => this.draw();
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.render();
    window.onpointerdown = (event) => void (this.pressed = event.button === 0 && !(event.target instanceof HTMLSelectElement));
    window.onpointerup = window.onpointercancel = () => void (this.pressed = false);
    window.onkeydown = (event) => {
      if (event.target === search) return;
      if (event.key === "Escape") this.zoomTo(null);
      if (event.key !== "/") return;
      event.preventDefault();
      search.select();
    };
    this.listenToPlot();
    this.listenForDrags(this.plot, () => this.plot.restore());
    this.listenForDrags(this.overview, () => this.overview.draw(this.profile, null));
  }

  listenToPlot() {
    const { canvas } = this.plot;
    /** @param {{point: number, y: number} | null} cursor */
    const moveTo = (cursor) => {
      this.cursor = cursor;
      this.showCursor();
    };
    canvas.onpointermove = (event) =>
      moveTo(this.pressed ? null : { point: this.profile.nearest(this.plot.timeAt(event)), y: event.offsetY });
    canvas.onpointerleave = canvas.onblur = () => moveTo(null);
    canvas.onkeydown = (event) => {
      const { first, last } = this.scene;
      const step = event.key === "ArrowLeft" ? -1 : event.key === "ArrowRight" ? 1 : 0;
      if (step) moveTo({ point: clamp((this.cursor?.point ?? last) + step, first, last), y: 0 });
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const [from, to] = this.zoom ?? [this.plot.from, this.plot.to];
      const centre = clamp(this.plot.timeAt(event), from, to);
      const scale = Math.exp(clamp(event.deltaY, -50, 50) / 150);
      this.zoomTo([centre - (centre - from) * scale, centre + (to - centre) * scale]);
    };
  }

  /** @param {Surface} surface @param {() => void} clear takes the last selection off it */
  listenForDrags(surface, clear) {
    const { canvas } = surface;
    let anchor = 0;
    /** @param {PointerEvent} event @returns {[number, number]} */
    const span = (event) => [Math.min(anchor, surface.timeAt(event)), Math.max(anchor, surface.timeAt(event))];
    canvas.ondblclick = () => this.zoomTo(null);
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
      if (event.button === 0 && this.pressed && surface.x(to) - surface.x(from) > 4) this.zoomTo([from, to]);
      else this.draw();
    };
  }
}

if (isFeed()) feed(byId("data").textContent ?? "");
else new Chart(byId("data").textContent ?? "").start();
