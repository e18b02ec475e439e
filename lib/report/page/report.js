// The one-page report.
/// <reference path="flame.js" />
/// <reference path="table.js" />
"use strict";

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} summary
 * @property {string} remedy
 * @property {number} size
 * @property {string} route
 *
 * @typedef {{key: string, count: number, size: number, max: number}} Entry
 * @typedef {{name: string, meaning: string, size?: number}} Part
 *
 * @typedef {object} HeapReport what report.c writes
 * @property {string | null} problem
 * @property {string} by
 * @property {number} size
 * @property {number} count
 * @property {{findings: Finding[], largest: Finding[], skipped: string | null}} leaks as `leaks --format json`
 * @property {Entry[]} census
 * @property {{total: number, total_is_rss: boolean, parts: Part[]}} memory
 */

/** @param {Finding} finding */
function findingElement({ kind, summary, remedy, size, route }) {
  return make("div", "finding",
    make("div", "", make("b", "size", formatSize(size)), make("span", "badge", kind)),
    make("div", "", make("p", "", visible(summary)), make("p", "path", make("code", "", visible(route))), make("p", "dim", visible(remedy))));
}

/** @param {HeapReport["memory"]} memory */
function showMemory({ total, total_is_rss, parts }) {
  byId("memory-title").textContent = `Memory: ${formatSize(total)} ${total_is_rss ? "resident" : "of Haskell heap"}`;
  parts.forEach(({ name, meaning, size }, index) => {
    const colour = size !== undefined && size < 0 ? "none" : PALETTE[index % PALETTE.length];
    const label = make("span", "name", make("b", "", name), make("span", "dim", meaning));
    const figures = size === undefined ? ["unknown", ""] : [formatSize(size), size < 0 ? "" : formatShare(size, total)];
    byId("memory").append(make("tr", "", make("td", "", swatch(colour), label), ...figures.map((text) => make("td", "", text))));
    if (!size || size < 0) return;
    const piece = byId("memory-bar").appendChild(make("div", ""));
    Object.assign(piece.style, { flex: String(size), background: colour });
    piece.title = `${name}: ${formatSize(size)}`;
  });
}

/** @param {HeapReport} report */
function showCensus({ census, size }) {
  /** @param {Entry} entry */
  const meter = (entry) => {
    const element = make("span", "meter");
    element.style.setProperty("--share", formatShare(entry.size, size));
    return element;
  };
  /** @type {Table<Entry>} */
  const table = new Table(byId("keys"), [
    { title: "Key", order: (e) => e.key, show: (e) => keyLabel(e.key, true) },
    { title: "", show: meter },
    { title: "Size", order: (e) => e.size, show: (e) => formatSize(e.size) },
    { title: "Share", order: (e) => e.size, show: (e) => formatShare(e.size, size) },
    { title: "Closures", order: (e) => e.count, show: (e) => formatCount(e.count) },
    { title: "Largest", order: (e) => e.max, show: (e) => formatSize(e.max) },
  ], "Size");
  inputById("search").oninput = () => {
    const search = new Search("search");
    table.show(census.filter((entry) => search.matches(namesOfKey(entry.key))));
  };
  table.show(census);
}

/** @param {HeapReport & Facts & Stacks} report */
function showReport(report) {
  /** @type {[string, string][]} */
  const figures = [["Live heap", formatSize(report.size)], ["Closures", formatCount(report.count)]];
  if (report.rss) figures.push(["RSS", formatSize(report.rss)]);
  showHeader(report, "heap report", [], figures);
  showWarning(report.problem ? `Part of the heap could not be decoded, so sizes are too low: ${visible(report.problem)}` : "");
  byId("findings").append(...report.leaks.findings.map(findingElement));
  if (!report.leaks.findings.length) byId("findings").append(make("p", "dim", "Nothing in this heap looks like a leak."));
  byId("largest").append(...report.leaks.largest.map((item) => findingElement({ ...item, kind: "large", remedy: "" })));
  if (report.leaks.skipped) byId("findings").append(make("p", "dim", visible(report.leaks.skipped)));
  byId("flame-title").textContent = report.by === "dominator" ? "What holds the heap" : "What made the heap, by cost centre";
  new Flame(report).render();
  showMemory(report.memory);
  showCensus(report);
}

showReport(JSON.parse(byId("data").textContent ?? ""));
