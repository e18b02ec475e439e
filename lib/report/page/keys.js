// Showing the keys of a census, and searching for them.
/// <reference path="common.js" />
"use strict";

/** @type {[RegExp, string][]} */
const RUNTIME_KEYS = [
  [/^(THUNK|AP|AP_STACK)(_\d_\d|_SELECTOR)?$/, "unevaluated"],
  [/^FUN(_\d_\d)?$/, "functions"],
  [/^PAP$/, "partial applications"],
  [/^ARR_WORDS$/, "byte arrays"],
  [/^(SMALL_)?MUT_ARR_PTRS_[A-Z_]+$/, "boxed arrays"],
  [/^MUT_VAR_[A-Z]+$/, "IORef, STRef"],
  [/^STACK$/, "stacks of threads"],
  [/^TSO$/, "threads"],
];

/**
 * `detail` is a constructor's module, or what one of the runtime's keys means.
 * @param {string} key
 */
function partsOfKey(key) {
  const constructor = /^([^\s:[]+:)((?:\p{Lu}[\p{L}\p{N}_']*\.)+)([^\s[]+)$/u.exec(key);
  if (!constructor) return { unit: "", name: key, detail: RUNTIME_KEYS.find(([pattern]) => pattern.test(key))?.[1] ?? "" };
  const [, unit, module, own] = constructor;
  return { unit, name: own.startsWith(":") ? `(${own})` : own, detail: module.slice(0, -1) };
}

/**
 * A key with what tells it apart first: "Bin", and then dimly "Data.Map.Internal".
 * @param {string} key
 * @param {boolean} withPackage
 */
function keyLabel(key, withPackage) {
  const { unit, name, detail } = partsOfKey(key);
  const label = make("span", "name", make("b", "", visible(name)), make("span", "dim", visible((withPackage ? unit : "") + detail)));
  label.title = visible(key);
  return label;
}

/**
 * All that a reader may call a key: what its label shows, and "Map.Bin" as the commands print it.
 * @param {string} key
 */
function namesOfKey(key) {
  const { name, detail } = partsOfKey(key);
  return `${key} ${name} ${detail} ${key.replace(/\.(Internal|Base|Types?)(?=\.)/g, "")}`;
}

/** The words of a search. One written as -word is unwanted. */
class Search {
  /** @param {string} id of its box */
  constructor(id) {
    const words = inputById(id).value.toLowerCase().split(/\s+/).filter((word) => word && word !== "-");
    this.isEmpty = !words.length;
    this.wanted = words.filter((word) => word[0] !== "-");
    this.unwanted = words.filter((word) => word[0] === "-").map((word) => word.slice(1));
  }

  /** @param {string} names */
  matches(names) {
    const text = visible(names).toLowerCase();
    return this.wanted.every((word) => text.includes(word)) && !this.unwanted.some((word) => text.includes(word));
  }
}
