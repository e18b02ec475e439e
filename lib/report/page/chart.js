// The chart's page: what the reader has chosen, and the parts that show it.
/// <reference path="follow.js" />
/// <reference path="plot.js" />
/// <reference path="table.js" />
"use strict";

/**
 * @typedef {object} Cursor the sample that is read out
 * @property {number} point
 * @property {number} [y] where the pointer is
 * @property {string | null} [key] of the band that the keyboard chose; null for "other"
 */

/** Each control, and its value where the address names none. */
const CONTROLS = Object.entries({ search: "", shape: "stacked", rank: "mean", bands: "10" });
/** Browsers refuse to change the address many times a second. */
const SAVING_INTERVAL_MS = 100;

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
    /** @type {Cursor | null} */
    this.cursor = null;
    /** The address's fragment as last written or read here, when it was written, and the timer of the next. */
    this.saved = { fragment: "", at: -Infinity, timer: 0 };
    /** Whether a button is held down, during which new data must not move things. */
    this.pressed = false;
    /** @type {Scene} */
    this.scene = { profile: this.profile, bands: [], first: 0, last: 0, shape: "", withRss: false };
  }

  start() {
    this.restoreChoices();
    this.render();
    window.onhashchange = () => {
      if (location.hash === this.saved.fragment) return;
      this.restoreChoices();
      this.render();
    };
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
    const { saved } = this;
    const wait = saved.at + SAVING_INTERVAL_MS - performance.now();
    clearTimeout(saved.timer);
    if (wait > 0) {
      saved.timer = setTimeout(() => location.hash === saved.fragment && this.saveChoices(), wait);
      return;
    }
    const choices = new URLSearchParams(CONTROLS.map(([id]) => [id, inputById(id).value]));
    if (inputById("rss").checked) choices.set("rss", "1");
    if (this.zoom) choices.set("zoom", this.zoom.join("_"));
    this.picked.forEach((key) => choices.append("key", key));
    location.replace(`#${choices}`);
    Object.assign(saved, { fragment: location.hash, at: performance.now() });
  }

  restoreChoices() {
    const choices = new URLSearchParams(location.hash.slice(1));
    this.saved.fragment = location.hash;
    for (const [id, usual] of CONTROLS) {
      const control = inputById(id);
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

  /** @param {Series} series to pick, or to drop if it is picked */
  pick({ key }) {
    if (!this.picked.delete(key)) this.picked.add(key);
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
    const search = new Search("search");
    const listed = search.isEmpty ? profile.series : profile.series.filter((series) => search.matches(namesOfKey(series.key)));
    const picked = listed.filter((series) => this.picked.has(series.key));
    const charted = picked.length ? picked : listed;
    /** @param {Series[]} many */
    const trends = (many) => many.map((series) => profile.trend(series, first, last)).filter((trend) => trend.peak > 0);
    const rows = trends(listed);
    const bands = this.chooseBands(charted === listed ? rows : trends(charted), charted.length === profile.series.length);
    this.scene = { profile, bands, first, last, shape: inputById("shape").value, withRss: inputById("rss").checked };
    this.showHeader();
    this.showControls(picked.length);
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
        show: (t) => make("button", "entry", swatch(this.colourOf(t.series)), keyLabel(t.series.key, true)) },
      { title: "Trend", spare: 3, help: "From zero to its own peak",
        show: (t) => sparkline(this.profile, t, this.scene.first, this.scene.last, this.colourOf(t.series)) },
      { title: "Size", help: "At the right edge of the chart", order: (t) => t.last,
        show: (t) => this.formatAt(t.series, this.scene.last, t.last) },
      { title: "Share", spare: 4, help: "Of the live heap", order: (t) => t.last,
        show: (t) => formatShare(t.last, this.profile.totals[this.scene.last]) },
      { title: "Closures", spare: 1, help: "Known for the last sample only", order: (t) => t.series.count,
        show: (t) => (this.scene.last === this.profile.end ? formatCount(t.series.count) : make("span", "dim", "–")) },
      { title: "Peak", spare: 2, order: (t) => t.peak, show: (t) => formatSize(t.peak) },
      { title: "Change", spare: 5, help: "From the left edge of the chart to the right, without restarts", order: (t) => t.change,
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

  /** @param {number} charted how many of the picked keys */
  showControls(charted) {
    const { profile, first, last } = this.scene;
    byId("unzoom").textContent = `${formatSpan(profile.times[first])} to ${formatSpan(profile.times[last])} ×`;
    byId("unzoom").hidden = !this.zoom;
    byId("hint").hidden = Boolean(this.zoom);
    byId("unpick").textContent = `${charted < this.picked.size ? `${charted} of ` : ""}${counted(this.picked.size, "picked key")} ×`;
    byId("unpick").hidden = !this.picked.size;
    inputById("rss").disabled = !profile.rss.some(Boolean) || this.scene.shape === "share";
  }

  /** @param {string} tag @param {Band} band @param {number} point */
  entry(tag, { series, colour, sizes }, point) {
    const label = series ? keyLabel(series.key, false) : make("span", "name dim", "other");
    return make(tag, "entry", swatch(colour), label, make("span", "", this.formatAt(series, point, sizes[point])));
  }

  showLegend() {
    refill(byId("legend"), this.scene.bands.map((band) => {
      const item = make("li", "", this.entry(band.series ? "button" : "div", band, this.scene.last));
      if (band.series) this.bind(item, band.series);
      return item;
    }).reverse());
  }

  /**
   * The legend reads out the sample under the cursor.
   * @param {number} point
   * @param {Band | undefined} lit
   */
  showSizes(point, lit) {
    [...this.scene.bands].reverse().forEach((band, index) => {
      const entry = byId("legend").children[index].children[0];
      entry.classList.toggle("lit", band === lit);
      entry.lastElementChild?.replaceChildren(this.formatAt(band.series, point, band.sizes[point]));
    });
  }

  /**
   * Makes an element light up its key's band, and pick the key. Its button is for the keyboard.
   * @param {HTMLElement} element
   * @param {Series} series
   */
  bind(element, series) {
    element.classList.add("pickable");
    element.classList.toggle("picked", this.picked.has(series.key));
    const button = /** @type {HTMLElement} */ (element.querySelector("button"));
    button.dataset.focus = series.key;
    button.setAttribute("aria-pressed", String(this.picked.has(series.key)));
    element.onpointerenter = () => this.draw(this.scene.bands.find((band) => band.series === series));
    element.onpointerleave = () => this.draw();
    element.onclick = () => this.pick(series);
  }

  /** @param {Band} [lit] */
  draw(lit) {
    const { profile, first, last } = this.scene;
    this.plot.draw(this.scene, lit);
    this.overview.draw(profile, this.zoom && [profile.times[first], profile.times[last]]);
    this.showCursor();
  }

  /** @param {Cursor | null} cursor */
  moveCursor(cursor) {
    this.cursor = cursor;
    this.showCursor();
  }

  /** @returns {Band | undefined} */
  bandUnderCursor() {
    const { scene, cursor } = this;
    if (cursor?.y === undefined) return scene.bands.find((band) => (band.series?.key ?? null) === cursor?.key);
    return scene.bands[this.plot.bandAt(scene, clamp(cursor.point, scene.first, scene.last), cursor.y)];
  }

  showCursor() {
    const { plot, scene, cursor } = this;
    const { profile } = scene;
    const tooltip = byId("tooltip");
    plot.restore();
    tooltip.hidden = !cursor;
    const point = clamp(cursor?.point ?? scene.last, scene.first, scene.last);
    const band = this.bandUnderCursor();
    this.showSizes(point, band);
    if (!cursor) return;
    const rss = profile.rss[point] ? ` · RSS ${formatSize(profile.rss[point])}` : "";
    tooltip.replaceChildren(
      make("p", "", make("b", "", formatTime(Math.round(profile.times[point] * 100) / 100)), ` · live ${formatSize(profile.totals[point])}${rss}`),
      make("p", "up", profile.missed[point] ? `Incomplete: ${counted(profile.missed[point], "closure")} missed` : ""),
      band ? this.entry("div", band, point) : "");
    plot.rule(profile.times[point], themeColour("text"));
    this.placeTooltip(plot.x(profile.times[point]), cursor.y ?? (band ? plot.y(plot.edges[scene.bands.indexOf(band)][point]) : 0));
  }

  /**
   * Beside a place if there is room, and always within the plot.
   * @param {number} x
   * @param {number} y
   */
  placeTooltip(x, y) {
    const { style, offsetWidth, offsetHeight } = byId("tooltip");
    const left = x - offsetWidth - 14 > 0 ? x - offsetWidth - 14 : x + 14;
    style.left = `${clamp(left, 0, this.plot.canvas.clientWidth - offsetWidth)}px`;
    style.top = `${clamp(y - offsetHeight - 10, 0, this.plot.bottom - offsetHeight)}px`;
  }
}
