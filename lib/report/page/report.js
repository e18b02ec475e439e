// The one-page report.
/// <reference path="findings.js" />
/// <reference path="flame.js" />
/// <reference path="table.js" />
"use strict";

/**
 * @typedef {{key: string, count: number, size: number, max: number}} Entry
 * @typedef {{name: string, meaning: string, size?: number}} Part
 *
 * @typedef {object} HeapReport what report.c writes
 * @property {string | null} problem
 * @property {string} by
 * @property {number} size
 * @property {number} count
 * @property {Leaks} leaks
 * @property {Diff} [diff]
 * @property {Facts} [earlier]
 * @property {string[][]} aliases a key, and then other names of it
 * @property {Entry[]} census
 * @property {{total: number, total_is_rss: boolean, parts: Part[]}} memory
 */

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

/**
 * The census, and the keys that only the earlier heap had.
 * @param {HeapReport} report
 */
function rowsOf({ census, diff, aliases }) {
  const gone = (diff?.entries ?? []).filter(({ after }) => !after).map(({ key }) => ({ key, count: 0, size: 0, max: 0 }));
  const rows = new Map([...gone, ...census].map((entry) => [entry.key, { ...entry, growth: 0, names: namesOfKey(entry.key) }]));
  for (const { key, size } of diff?.entries ?? []) Object.assign(rows.get(key) ?? {}, { growth: size });
  for (const [key, ...names] of aliases) {
    const row = rows.get(key);
    if (row) row.names += ` ${names.join(" ")}`;
  }
  return [...rows.values()];
}

/** @param {HeapReport} report */
function showCensus(report) {
  const rows = rowsOf(report);
  /** @param {Entry} entry */
  const meter = (entry) => {
    const element = make("span", "meter");
    element.style.setProperty("--share", formatShare(entry.size, report.size));
    return element;
  };
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [
    { title: "Key", order: (e) => e.key, show: (e) => keyLabel(e.key, true) },
    { title: "", spare: 1, show: meter },
    { title: "Size", order: (e) => e.size, show: (e) => formatSize(e.size) },
    { title: "Of bytes", spare: 4, order: (e) => e.size, show: (e) => formatShare(e.size, report.size) },
    { title: "Closures", spare: 5, order: (e) => e.count, show: (e) => formatCount(e.count) },
    { title: "Of closures", spare: 3, order: (e) => e.count, show: (e) => formatShare(e.count, report.count) },
    { title: "Largest", spare: 2, order: (e) => e.max, show: (e) => formatSize(e.max) },
  ];
  if (report.diff) columns.push({ title: "Growth", help: "Since the earlier heap", order: (e) => e.growth, show: (e) => signedSize(e.growth) });
  const table = new Table(byId("keys"), columns, report.diff ? "Growth" : "Size");
  const show = () => {
    const search = new Search("search");
    table.show(rows.filter((row) => search.matches(row.names)));
  };
  inputById("search").oninput = show;
  show();
}

/** @param {HeapReport & Facts} report */
function warningsOf({ problem, earlier, timestamp, program }) {
  return [
    problem && `Part of the heap could not be decoded, so sizes are too low: ${visible(problem)}.`,
    earlier && timestamp && earlier.timestamp > timestamp && "The second heap is older than the first, so growth shows as shrinking.",
    earlier?.program && program && earlier.program !== program && `The earlier heap is of another program, ${visible(earlier.program)}.`,
  ].filter(Boolean).join(" ");
}

/** @param {HeapReport & Facts & Stacks} report */
function showReport(report) {
  /** @type {[string, string | Node][]} */
  const figures = [["Live heap", formatSize(report.size)], ["Closures", formatCount(report.count)]];
  if (report.diff) figures.splice(1, 0, ["Growth", signedSize(report.diff.size)]);
  if (report.rss) figures.push(["RSS", formatSize(report.rss)]);
  showHeader(report, "heap report", [], figures);
  showWarning(warningsOf(report));
  showFindings(report.leaks);
  if (report.diff && report.earlier) showGrowth(report.diff, report.earlier);
  byId("flame-title").textContent = report.by === "dominator" ? "What holds the heap" : "What made the heap, by cost centre";
  new Flame(report).render();
  showMemory(report.memory);
  showCensus(report);
}

showReport(JSON.parse(byId("data").textContent ?? ""));
