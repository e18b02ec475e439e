// Drawing bands over time on a canvas.
/// <reference path="profile.js" />
"use strict";

/**
 * @typedef {object} Band
 * @property {Series | null} series null for "other"
 * @property {string} colour
 * @property {Float64Array} sizes at every point
 *
 * @typedef {object} Scene
 * @property {Profile} profile
 * @property {Band[]} bands from the bottom up
 * @property {number} first the point at the left edge
 * @property {number} last
 * @property {string} shape "stacked", "share" or "lines"
 * @property {boolean} withRss
 */

const MARGIN = { left: 66, right: 14, top: 10, bottom: 26 };

/** @param {number} seconds */
function formatTime(seconds) {
  const rounded = Math.round(seconds * 1000) / 1000;
  if (rounded < 120) return `${rounded} s`;
  const parts = [[Math.floor(rounded / 86400), "d"], [Math.floor(rounded / 3600) % 24, "h"],
    [Math.floor(rounded / 60) % 60, "m"], [Number((rounded % 60).toFixed(3)), "s"]];
  return parts.filter(([amount]) => amount).map((part) => part.join("")).join(" ");
}

/**
 * The least of 1, 2, 5, 10, 20, ... that is enough.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {number} least seconds */
function timeStep(least) {
  if (least <= 10) return roundStep(Math.max(least, 0.001));
  const steps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  return steps.find((step) => step >= least) ?? 86400 * roundStep(Math.max(1, least / 86400));
}

/** @param {number} least bytes */
function sizeStep(least) {
  const unit = 1024 ** Math.floor(Math.log2(Math.max(least, 1)) / 10);
  const step = roundStep(Math.max(least / unit, 1));
  return unit * (step > 500 ? 1024 : step > 200 ? 512 : step);
}

/** A canvas on which x is time and y is size. */
class Surface {
  /** @param {HTMLElement} canvas @param {typeof MARGIN} margin */
  constructor(canvas, margin) {
    this.canvas = /** @type {HTMLCanvasElement} */ (canvas);
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.margin = margin;
    this.left = margin.left;
    this.top = margin.top;
    this.right = this.bottom = this.from = this.to = this.ceiling = 1;
  }

  /**
   * Clears it.
   * @param {number} from
   * @param {number} to
   * @param {number} ceiling
   */
  begin(from, to, ceiling) {
    const { clientWidth, clientHeight } = this.canvas;
    this.canvas.width = Math.round(clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(clientHeight * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = `12px ${getComputedStyle(this.canvas).fontFamily}`;
    this.pen.lineJoin = "round";
    this.right = clientWidth - this.margin.right;
    this.bottom = clientHeight - this.margin.bottom;
    this.from = from;
    this.to = to;
    this.ceiling = ceiling || 1;
  }

  /** @param {number} time */
  x(time) {
    const way = this.to > this.from ? (time - this.from) / (this.to - this.from) : 0.5;
    return this.left + way * (this.right - this.left);
  }

  /** @param {number} size */
  y(size) {
    return this.bottom - (size / this.ceiling) * (this.bottom - this.top);
  }

  /** @param {MouseEvent} event */
  timeAt(event) {
    const x = event.clientX - this.canvas.getBoundingClientRect().left;
    return this.from + clamp((x - this.left) / (this.right - this.left), 0, 1) * (this.to - this.from);
  }

  /**
   * The line through some points and the area under it, both broken at gaps and restarts. A lone
   * sample is a narrow bar, and a single instant is spread over the whole width.
   * @param {Profile} profile @param {ArrayLike<number>} sizes @param {number} first @param {number} last
   */
  trace({ times, breaks }, sizes, first, last) {
    const [line, area] = [new Path2D(), new Path2D()];
    const reach = this.to > this.from ? 2 : (this.right - this.left) / 2;
    for (const [from, to] of piecesOf(breaks, first, last)) {
      const corners = times[to] > times[from]
        ? times.slice(from, to + 1).map((time, index) => [this.x(time), this.y(sizes[from + index])])
        : [-reach, reach].map((shift) => [this.x(times[to]) + shift, this.y(sizes[to])]);
      line.moveTo(corners[0][0], corners[0][1]);
      area.moveTo(corners[0][0], this.bottom);
      for (const [x, y] of corners) [line, area].forEach((path) => path.lineTo(x, y));
      area.lineTo(corners[corners.length - 1][0], this.bottom);
    }
    return { line, area };
  }

  /** @param {Path2D} area @param {string} colour */
  fill(area, colour) {
    this.pen.fillStyle = colour;
    this.pen.fill(area);
  }

  /** @param {Path2D} path @param {string} colour @param {number} width @param {number[]} dashes */
  stroke(path, colour, width, dashes = []) {
    this.pen.strokeStyle = colour;
    this.pen.lineWidth = width;
    this.pen.setLineDash(dashes);
    this.pen.stroke(path);
  }

  /** @param {number} time @param {string} colour @param {number[]} [dashes] */
  rule(time, colour, dashes) {
    this.stroke(new Path2D(`M${Math.round(this.x(time)) + 0.5} ${this.top}V${this.bottom}`), colour, 1, dashes);
  }

  /** @param {string} text @param {number} x @param {number} y @param {CanvasTextAlign} align */
  label(text, x, y, align) {
    const overhang = align === "center" ? x + this.pen.measureText(text).width / 2 - this.canvas.clientWidth : 0;
    this.pen.textAlign = align;
    // An outline in the colour of the card keeps it legible over a band.
    this.pen.strokeStyle = themeColour("card");
    this.pen.lineWidth = 4;
    this.pen.setLineDash([]);
    this.pen.strokeText(text, x - Math.max(0, overhang), y);
    this.pen.fillStyle = themeColour("dim");
    this.pen.fillText(text, x - Math.max(0, overhang), y);
  }

  /**
   * Marks a span of time.
   * @param {number} from
   * @param {number} to
   */
  select(from, to) {
    const accent = themeColour("accent");
    this.pen.fillStyle = `${accent}33`;
    this.pen.fillRect(this.x(from), this.top, this.x(to) - this.x(from), this.bottom - this.top);
    this.rule(from, accent);
    this.rule(to, accent);
  }
}

class Plot extends Surface {
  /** @param {HTMLElement} canvas */
  constructor(canvas) {
    super(canvas, MARGIN);
    /** @type {Float64Array[]} The upper edge of each band. */
    this.edges = [];
    /** The bands as last drawn, so that moving the pointer need not draw them again. */
    this.backdrop = document.createElement("canvas");
  }

  /** @param {Scene} scene @param {Band | undefined} lit a band to set off from the others */
  draw(scene, lit) {
    const { profile, first, last } = scene;
    this.edges = Plot.edgesOf(scene);
    const withRss = scene.withRss && scene.shape !== "share";
    const highest = Math.max(1, ...[...this.edges, ...(withRss ? [profile.rss] : [])]
      .map((edge) => Math.max(...edge.slice(first, last + 1))));
    const isShare = scene.shape === "share";
    this.begin(profile.times[first], profile.times[last], isShare ? 100 : highest * 1.04);
    this.drawAxes(isShare);
    this.drawBands(scene, lit);
    if (withRss) this.stroke(this.trace(profile, profile.rss, first, last).line, themeColour("text"), 1.5, [5, 4]);
    this.drawEvents(scene);
    this.backdrop.width = this.canvas.width;
    this.backdrop.height = this.canvas.height;
    if (this.canvas.width) this.backdrop.getContext("2d")?.drawImage(this.canvas, 0, 0);
  }

  /** Takes away the rules and selections that were put on it since it was drawn. */
  restore() {
    const { clientWidth, clientHeight } = this.canvas;
    this.pen.clearRect(0, 0, clientWidth, clientHeight);
    if (this.backdrop.width) this.pen.drawImage(this.backdrop, 0, 0, clientWidth, clientHeight);
  }

  /** @param {Scene} scene */
  static edgesOf({ profile, bands, shape }) {
    if (shape === "lines") return bands.map((band) => band.sizes);
    let below = new Float64Array(profile.times.length);
    const edges = bands.map((band) => (below = below.map((size, point) => size + band.sizes[point])));
    if (shape === "stacked") return edges;
    return edges.map((edge) => edge.map((size, point) => Math.min(100, (100 * size) / (profile.totals[point] || 1))));
  }

  /** @param {boolean} isShare */
  drawAxes(isShare) {
    const step = isShare ? 25 : sizeStep((this.ceiling * 42) / (this.bottom - this.top));
    for (let size = 0; size <= this.ceiling; size += step) {
      const y = Math.round(this.y(size)) + 0.5;
      this.stroke(new Path2D(`M${this.left} ${y}H${this.right}`), themeColour("line"), 1);
      this.label(isShare ? `${size}%` : formatSize(size).replace(".0", ""), this.left - 8, y + 4, "right");
    }
    const every = timeStep(((this.to - this.from) * 90) / Math.max(90, this.right - this.left));
    for (let tick = Math.ceil(this.from / every); tick * every <= this.to; tick++) {
      const x = Math.round(this.x(tick * every)) + 0.5;
      this.stroke(new Path2D(`M${x} ${this.bottom}v4`), themeColour("dim"), 1);
      this.label(formatTime(tick * every), x, this.bottom + 18, "center");
    }
  }

  /** @param {Scene} scene @param {Band | undefined} lit */
  drawBands({ profile, bands, first, last, shape }, lit) {
    const card = themeColour("card");
    for (let index = bands.length - 1; index >= 0; index--) {
      const band = bands[index];
      const { line, area } = this.trace(profile, this.edges[index], first, last);
      const colour = lit && lit !== band ? `${band.colour}40` : band.colour;
      if (shape === "lines") {
        this.stroke(line, colour, lit === band ? 3 : 2);
        continue;
      }
      if (colour !== band.colour) this.fill(area, card);
      this.fill(area, colour);
    }
  }

  /**
   * Restarts of the program, and samples that missed something.
   * @param {Scene} scene
   */
  drawEvents({ profile, first, last }) {
    const [warning, text] = [themeColour("up"), themeColour("text")];
    for (let point = first, labelled = -Infinity; point <= last; point++) {
      const x = this.x(profile.times[point]);
      this.pen.fillStyle = warning;
      if (profile.missed[point]) this.pen.fill(new Path2D(`M${x} ${this.top}l-4 -8h8z`));
      if (point === first || !profile.restarts.includes(point)) continue;
      this.rule(profile.times[point], text, [2, 3]);
      if (x - labelled > 50) this.label("restart", (labelled = x) + 4, this.top + 10, "left");
    }
  }

  /**
   * The index of the band under the pointer, or -1.
   * @param {Scene} scene
   * @param {number} point
   * @param {number} y
   */
  bandAt(scene, point, y) {
    const gaps = this.edges.map((edge) => y - this.y(edge[point]));
    if (scene.shape !== "lines") return gaps.findIndex((gap) => gap >= 0);
    const distances = gaps.map(Math.abs);
    const least = Math.min(...distances);
    return least < 20 ? distances.indexOf(least) : -1;
  }
}

/** The total of the whole run, with the part in view marked. */
class Overview extends Surface {
  /** @param {HTMLElement} canvas */
  constructor(canvas) {
    super(canvas, { ...MARGIN, top: 4, bottom: 1 });
  }

  /** @param {Profile} profile @param {[number, number] | null} span */
  draw(profile, span) {
    const { times, totals, end } = profile;
    this.begin(times[0], times[end], Math.max(...totals));
    this.fill(this.trace(profile, totals, 0, end).area, themeColour("line"));
    this.label("all", this.left - 8, this.bottom - 8, "right");
    if (span) this.select(...span);
  }
}

/** @param {Profile} profile @param {Trend} trend @param {number} first @param {number} last @param {string} colour */
function sparkline(profile, trend, first, last, colour) {
  const [width, height, steps] = [120, 22, 60];
  const span = profile.times[last] - profile.times[first];
  const shown = Array.from({ length: steps + 1 }, (_, step) =>
    clamp(profile.nearest(profile.times[first] + (span * step) / steps), first, last));
  const pieces = piecesOf(profile.breaks, first, last).map(([from, to]) => {
    const points = [from, ...shown.filter((point) => point > from && point < to), to];
    const xs = points.map((point, index) => (width * (span ? (profile.times[point] - profile.times[first]) / span : index)).toFixed(1));
    const ys = points.map((point) => (height - 1 - (profile.sizeAt(trend.series, point) / (trend.peak || 1)) * (height - 2)).toFixed(1));
    const line = `M${xs.map((x, index) => `${x} ${ys[index]}`).join("L")}`;
    return { line, area: `${line}V${height}H${xs[0]}z` };
  });
  /** @param {string} tag @param {Record<string, string | number>} attributes */
  const shape = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
    return element;
  };
  const svg = shape("svg", { width, height });
  svg.append(shape("path", { d: pieces.map(({ area }) => area).join(""), fill: colour, opacity: 0.15 }),
    shape("path", { d: pieces.map(({ line }) => line).join(""), fill: "none", stroke: colour, "stroke-width": 1.5 }));
  return svg;
}
