// The findings, and the routes that grew. Each opens onto its route.
/// <reference path="common.js" />
"use strict";

/**
 * @typedef {{route_steps?: {text: string, field?: string}[], path: string}} Routed
 * @typedef {Routed & {kind: string, summary: string, remedy: string | null, size: number, growth?: number}} Finding
 *
 * @typedef {object} Leaks as `leaks --format json`
 * @property {number} heaps
 * @property {Finding[]} findings
 * @property {Finding[]} settled
 * @property {Finding[]} largest
 * @property {string | null} skipped
 *
 * @typedef {{size: number, before: number, after: number}} Change
 * @typedef {Change & {entries: (Change & {key: string})[], paths: (Change & Routed)[]}} Diff as `diff --format json`
 */

/** Beside the route that grew most, one that grew so many times less is noise. */
const NOISE = 100;

/** @param {Routed} item */
function stepsOf({ route_steps, path }) {
  return (route_steps?.map((step) => step.text) ?? [path]).filter(Boolean).map(visible);
}

/**
 * A route in short: its last field, and its end.
 * @param {Routed} item
 */
function gistOf(item) {
  const lastField = item.route_steps?.map((step) => Boolean(step.field)).lastIndexOf(true) ?? 0;
  const steps = stepsOf(item).slice(Math.max(0, lastField));
  if (steps.length > 4) steps.splice(1, steps.length - 3, "…");
  return steps.join(" -> ");
}

/**
 * @param {(Node | string)[]} figures
 * @param {(Node | string)[]} sentence
 * @param {Routed} item
 */
function opening(figures, sentence, item) {
  return make("details", "finding",
    make("summary", "", make("span", "", ...figures), make("span", "sentence", ...sentence)),
    make("ol", "route", ...stepsOf(item).map((step, index) => make("li", "", make("span", "dim", index ? "-> " : ""), step))));
}

/** @param {Finding} finding @param {boolean} isFault */
function findingElement(finding, isFault) {
  const { kind, summary, remedy, size, growth } = finding;
  const element = opening([make("b", "size", formatSize(size)), growth ? signedSize(growth) : ""],
    [isFault ? make("span", "badge", kind) : "", visible(summary)], finding);
  if (isFault && remedy) element.append(make("p", "remedy", visible(remedy)));
  return element;
}

/** @param {Leaks} leaks */
function showFindings(leaks) {
  for (const list of /** @type {const} */ (["findings", "settled", "largest"])) {
    byId(list).append(...leaks[list].map((finding) => findingElement(finding, list !== "largest")));
    if (leaks[list].length) byId(list).hidden = false;
  }
  byId("findings").firstElementChild?.setAttribute("open", "");
  const notes = [
    !leaks.findings.length && (leaks.heaps > 1 ? "Nothing in this heap goes on growing. If the process does, see Memory below."
      : "This one heap shows no fault. To see what grows, export an earlier and a later heap together."),
    leaks.skipped && `Not looked for: ${visible(leaks.skipped)}.`,
  ];
  notes.forEach((note) => note && byId("findings").append(make("p", "dim", note)));
}

/** @param {Diff} diff @param {Facts} earlier */
function showGrowth({ before, after, paths }, earlier) {
  const since = earlier.timestamp ? `Since ${new Date(earlier.timestamp).toLocaleString()} the` : "The";
  byId("growth").hidden = false;
  byId("growth").append(
    make("p", "dim", `${since} live heap went from ${formatSize(before)} to ${formatSize(after)}. `,
      paths.length ? "These routes grew most; the census below has the growth of each key." : "No route grew."),
    ...paths.filter((path) => path.size * NOISE >= paths[0].size).map((path) => opening(
      [make("b", "size", signedSize(path.size)), make("span", "dim", `to ${formatSize(path.after)}`)],
      [make("code", "", gistOf(path))], path)));
}
