// What both pages use. Text from the program reaches the page as text nodes only.
"use strict";

/**
 * @typedef {object} Facts
 * @property {string | null} program
 * @property {number} pid
 * @property {number} ghc 906 for 9.6.6
 * @property {number} patch
 * @property {number} rss
 * @property {number} timestamp milliseconds since 1970
 */

const PALETTE = [
  "#4e79c7", "#f0923b", "#dd5a5a", "#4db3a6", "#9a72c9", "#e6c043", "#63ab55", "#e583b5",
  "#a5795b", "#6cc0e8", "#2f4f94", "#b8621b", "#9c3346", "#26776e", "#64449a", "#9c8a1e",
  "#a9cf7c", "#f2b5a0", "#a8b5f0", "#c4439c",
];

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} colour */
function swatch(colour) {
  const element = make("span", "swatch");
  element.style.background = colour;
  return element;
}

/** @param {string} name of a colour in page.css */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** @param {number} bytes */
function formatSize(bytes) {
  let scaled = Math.abs(bytes);
  let unit = 0;
  for (; scaled >= 1023.95 && unit < 5; unit++) scaled /= 1024;
  const text = unit ? `${scaled.toFixed(1)} ${" KMGTP"[unit]}iB` : `${Math.round(scaled)} B`;
  return bytes <= -0.5 ? `−${text}` : text;
}

/** @param {number} bytes @param {string} per */
function signedSize(bytes, per = "") {
  if (Math.abs(bytes) < 0.5) return make("span", "dim", "–");
  return make("span", bytes > 0 ? "up" : "down", `${bytes > 0 ? "+" : ""}${formatSize(bytes)}${per}`);
}

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * Control and direction characters could make one name pass for another.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);
}

/**
 * Fills an element anew. If the focus was in it, it goes to what has the same `data-focus`.
 * @param {HTMLElement} element
 * @param {Iterable<Node>} children
 */
function refill(element, children) {
  const active = document.activeElement;
  const name = element.contains(active) && active?.getAttribute("data-focus");
  element.replaceChildren(...children);
  const heir = name && [...element.querySelectorAll("button")].find((button) => button.dataset.focus === name);
  if (heir) heir.focus({ preventScroll: true });
}

/**
 * @param {Facts} facts
 * @param {string} kind of page
 * @param {string[]} more to say about it
 * @param {[string, string | Node][]} figures
 */
function showHeader(facts, kind, more, figures) {
  const program = visible(facts.program || "unknown program");
  const ghc = [Math.floor(facts.ghc / 100), facts.ghc % 100, ...(facts.patch ? [facts.patch] : [])];
  document.title = `${program}: ${kind}`;
  byId("program").textContent = program;
  byId("facts").textContent = [
    facts.pid && `pid ${facts.pid}`,
    facts.ghc && `GHC ${ghc.join(".")}`,
    ...more,
    facts.timestamp && new Date(facts.timestamp).toLocaleString(),
  ].filter(Boolean).join(" · ");
  byId("figures").replaceChildren(
    ...figures.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value))));
}

/** @param {string} text or "" for none */
function showWarning(text) {
  byId("warning").textContent = text;
  byId("warning").hidden = !text;
}
