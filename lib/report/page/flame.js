// A flame graph, with the whole heap on top. Only frames that are wide enough to see are built.
/// <reference path="keys.js" />
"use strict";

/**
 * @typedef {object} Stacks
 * @property {{name: string, location: string | null}[]} frames
 * @property {number[][]} nodes [parent or -1, frame, own size, own count], parents first
 *
 * @typedef {object} Frame
 * @property {string} name
 * @property {string | null} location
 * @property {Frame | null} parent
 * @property {Frame[]} children
 * @property {number} size with all below it
 * @property {number} count
 */

const FRAME_HEIGHT = 22;
const NARROWEST_SHARE = 0.001;

/** @param {Stacks} stacks */
function treeOf({ frames, nodes }) {
  /** @type {Frame} */
  const top = { name: "live heap", location: null, parent: null, children: [], size: 0, count: 0 };
  /** @type {Frame[]} */
  const all = [];
  for (const [index, frame, size, count] of nodes) {
    const parent = all[index] ?? top;
    all.push({ ...frames[frame], parent, children: [], size, count });
    parent.children.push(all[all.length - 1]);
  }
  for (const { parent, size, count } of all.reverse()) {
    if (!parent) continue;
    parent.size += size;
    parent.count += count;
  }
  return top;
}

/** @param {string} name */
function colourOfName(name) {
  if (name === "live heap" || /^\((smaller|unknown)/.test(name)) return "#cdd2dd";
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0);
  const hue = name.startsWith("thunk") ? 4 : /^(thread|CAF) /.test(name) ? 255 : 185 + (hash % 45);
  return `hsl(${hue} 70% ${74 + (hash % 11)}%)`;
}

class Flame {
  /** @param {Stacks} stacks */
  constructor(stacks) {
    this.top = this.focus = treeOf(stacks);
    inputById("flame-search").oninput = inputById("flame-measure").onchange = () => this.render();
    byId("flame").onpointerleave = () => this.tell(null);
  }

  /** @param {Frame} frame */
  weight(frame) {
    return inputById("flame-measure").value === "size" ? frame.size : frame.count;
  }

  /** @param {Frame | null} frame */
  tell(frame) {
    const place = frame?.location ? ` (${frame.location})` : "";
    byId("flame-status").textContent = frame
      ? `${formatSize(frame.size)} (${formatShare(frame.size, this.top.size)}) in ${counted(frame.count, "closure")}: ${visible(frame.name + place)}`
      : "Click a frame to zoom into it, and one above it to zoom out.";
  }

  /** @param {Frame} frame @param {number} depth @param {number} left @param {number} width */
  button(frame, depth, left, width) {
    const figure = inputById("flame-measure").value === "size" ? formatSize(frame.size) : formatCount(frame.count);
    const button = make("button", "frame", width > 0.015 ? `${visible(frame.name)} · ${figure}` : "");
    Object.assign(button.style, {
      top: `${depth * FRAME_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`, background: colourOfName(frame.name),
    });
    button.title = visible(frame.name);
    button.onpointerenter = button.onfocus = () => this.tell(frame);
    button.onclick = () => {
      this.focus = frame;
      this.render();
    };
    return button;
  }

  /**
   * The weight of the matching frames, counting none twice.
   * @param {(name: string) => boolean} matches
   */
  matchedWeight(matches) {
    let sum = 0;
    const waiting = [...this.top.children];
    for (const frame of waiting) {
      if (matches(frame.name)) sum += this.weight(frame);
      else frame.children.forEach((child) => waiting.push(child));
    }
    return sum;
  }

  render() {
    const query = inputById("flame-search").value.trim();
    const search = new Search("flame-search");
    const matches = (/** @type {string} */ name) => search.matches(name);
    const buttons = document.createDocumentFragment();
    const outer = [];
    for (let frame = this.focus.parent; frame; frame = frame.parent) outer.unshift(frame);
    outer.forEach((frame, depth) => buttons.appendChild(this.button(frame, depth, 0, 1)).classList.add("outer"));

    const whole = this.weight(this.focus) || 1;
    const placed = [{ frame: this.focus, depth: outer.length, left: 0, width: 1 }];
    for (let { frame, depth, left, width } of placed) {
      buttons.appendChild(this.button(frame, depth, left, width)).classList.toggle("faded", !matches(frame.name));
      for (const child of [...frame.children].sort((a, b) => this.weight(b) - this.weight(a))) {
        width = this.weight(child) / whole;
        if (width >= NARROWEST_SHARE) placed.push({ frame: child, depth: depth + 1, left, width });
        left += width;
      }
    }
    byId("flame").replaceChildren(buttons);
    byId("flame").style.height = `${(placed[placed.length - 1].depth + 1) * FRAME_HEIGHT}px`;
    byId("flame-matched").textContent = query && `${formatShare(this.matchedWeight(matches), this.weight(this.top))} matches`;
    this.tell(null);
  }
}
