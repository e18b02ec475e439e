// A flame graph, with the whole heap on top. Only frames that are wide enough to see are built.
/// <reference path="keys.js" />
"use strict";

/**
 * @typedef {object} Stacks
 * @property {{name: string, location: string | null}[]} frames
 * @property {[number, number, number, number, string | null, string | null][]} nodes parents first:
 *   [parent or -1, frame, own size, own count, the name with its figures, the census key]
 *
 * @typedef {{size: number, count: number}} Amount
 *
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} text
 * @property {string} key
 * @property {string | null} location
 * @property {Frame | null} parent
 * @property {Frame[]} children
 * @property {Amount} own
 * @property {Amount} all with what is below it
 */

const FRAME_HEIGHT = 22;
const NARROWEST_SHARE = 0.001;

/** @param {Stacks} stacks */
function treeOf({ frames, nodes }) {
  /** @type {Frame} */
  const top = { name: "live heap", text: "live heap", key: "", location: null, parent: null, children: [],
    own: { size: 0, count: 0 }, all: { size: 0, count: 0 } };
  /** @type {Frame[]} */
  const made = [];
  for (const [above, index, size, count, text, key] of nodes) {
    const { name, location } = frames[index];
    const parent = made[above] ?? top;
    made.push({ name, text: text ?? name, key: key ?? name, location, parent, children: [], own: { size, count }, all: { size, count } });
    parent.children.push(made[made.length - 1]);
  }
  for (const { parent, all } of made.reverse()) {
    if (!parent) continue;
    parent.all.size += all.size;
    parent.all.count += all.count;
  }
  return top;
}

/**
 * A test for the words that find a frame. Below its record "Session.sesToken" is just "sesToken".
 * @param {Frame} frame
 * @returns {(word: string) => boolean}
 */
function wordsOf({ name, text, key, parent }) {
  const names = visible(`${name} ${text} ${namesOfKey(key)}`).toLowerCase();
  const field = `${partsOfKey(parent?.key ?? "").name}.${name.split(": ")[0]}`.toLowerCase();
  return (word) => names.includes(word) || word === field;
}

/**
 * The frames that match, and those that match or lie below one. A frame with an unwanted word is
 * left out with all that it holds, so that "thunk" and "-thunk" divide the heap between them.
 * @param {Frame} top
 * @param {Search} search
 */
function findFrames(top, { wanted, unwanted }) {
  /** @type {{matching: Set<Frame>, held: Set<Frame | null>}} */
  const found = { matching: new Set(wanted.length ? [] : [top]), held: new Set() };
  const waiting = [...top.children];
  for (const frame of waiting) {
    const has = wordsOf(frame);
    if (unwanted.some(has)) continue;
    if (wanted.every(has)) found.matching.add(frame);
    if (found.matching.has(frame) || found.held.has(frame.parent)) found.held.add(frame);
    frame.children.forEach((child) => waiting.push(child));
  }
  return found;
}

/** @param {string} name */
function colourOfName(name) {
  if (name === "live heap" || /^\((smaller|unknown)/.test(name)) return "#cdd2dd";
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0);
  const hue = /(^|: )thunk/.test(name) ? 4 : /^(thread|CAF) /.test(name) ? 255 : 185 + (hash % 45);
  return `hsl(${hue} 70% ${74 + (hash % 11)}%)`;
}

class Flame {
  /** @param {Stacks} stacks */
  constructor(stacks) {
    this.top = this.focus = treeOf(stacks);
    inputById("flame-search").oninput = inputById("flame-measure").onchange = () => this.render();
    byId("flame").onpointerleave = () => this.tell(null);
    byId("flame").onkeydown = (event) => void (event.key === "Escape" && this.zoomTo(this.top));
  }

  get measure() {
    return /** @type {keyof Amount} */ (inputById("flame-measure").value);
  }

  /**
   * Each figure has its own share, as in the table of keys.
   * @param {Amount} amount
   */
  describe({ size, count }) {
    const whole = this.top.all;
    return `${formatSize(size)} (${formatShare(size, whole.size)}) in ${counted(count, "closure")} (${formatShare(count, whole.count)})`;
  }

  /** @param {Frame | null} frame */
  tell(frame) {
    const lines = frame
      ? [visible(frame.text + (frame.location ? ` (${frame.location})` : "")), `With all below it: ${this.describe(frame.all)}`, `Itself: ${this.describe(frame.own)}`]
      : ["Click a frame to zoom into it, and one above it to zoom out."];
    byId("flame-status").replaceChildren(...lines.map((line) => make("div", "", line)));
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.focus = frame;
    this.render();
    /** @type {HTMLElement | null} */ (document.querySelector(".frame:not(.outer)"))?.focus({ preventScroll: true });
  }

  /** @param {Frame} frame @param {number} depth @param {number} left @param {number} width */
  button(frame, depth, left, width) {
    const figure = this.measure === "size" ? formatSize(frame.all.size) : formatCount(frame.all.count);
    const button = make("button", "frame", width > 0.015 ? `${visible(frame.text)} · ${figure}` : "");
    Object.assign(button.style, { top: `${depth * FRAME_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    button.style.setProperty("--colour", colourOfName(frame.name));
    button.title = visible(frame.name);
    button.onpointerenter = button.onfocus = () => this.tell(frame);
    button.onclick = () => this.zoomTo(frame);
    return button;
  }

  /** @param {Search} search @param {ReturnType<typeof findFrames>} found */
  showMatched(search, { matching, held }) {
    /** @param {Iterable<Frame | null>} frames */
    const share = (frames) =>
      formatShare([...frames].reduce((sum, frame) => sum + (frame?.own[this.measure] ?? 0), 0), this.top.all[this.measure]);
    const whole = this.measure === "size" ? "of the bytes" : "of the closures";
    byId("flame-matched").textContent = search.isEmpty ? ""
      : search.wanted.length ? `${share(matching)} ${whole} match, ${share(held)} with all below` : `${share(held)} ${whole} remain`;
  }

  render() {
    const { measure } = this;
    const search = new Search("flame-search");
    const found = findFrames(this.top, search);
    const buttons = document.createDocumentFragment();
    const outer = [];
    for (let frame = this.focus.parent; frame; frame = frame.parent) outer.unshift(frame);
    outer.forEach((frame, depth) => buttons.appendChild(this.button(frame, depth, 0, 1)).classList.add("outer"));

    const whole = this.focus.all[measure] || 1;
    const placed = [{ frame: this.focus, depth: outer.length, left: 0, width: 1 }];
    for (let { frame, depth, left, width } of placed) {
      buttons.appendChild(this.button(frame, depth, left, width)).classList.toggle("faded", !found.matching.has(frame));
      for (const child of [...frame.children].sort((a, b) => b.all[measure] - a.all[measure])) {
        width = child.all[measure] / whole;
        if (width >= NARROWEST_SHARE) placed.push({ frame: child, depth: depth + 1, left, width });
        left += width;
      }
    }
    byId("flame").replaceChildren(buttons);
    byId("flame").style.height = `${(placed[placed.length - 1].depth + 1) * FRAME_HEIGHT}px`;
    this.showMatched(search, found);
    this.tell(null);
  }
}
