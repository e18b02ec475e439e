// A profile's data, and the figures that are worked out from it. Nothing here touches the page.
/// <reference path="keys.js" />
"use strict";

/**
 * @typedef {object} Samples what chart.c and history.c write
 * @property {number} samples
 * @property {boolean} running
 * @property {number[]} counts of the last point's keys
 * @property {string[]} keys
 * @property {number[][]} points [time, total, rss, run, missed, key, size, key, size, ...]
 *
 * @typedef {object} Series one key over time
 * @property {string} key
 * @property {number[]} at the points at which its size is known
 * @property {number[]} sizes
 * @property {number} count of closures in the last sample
 *
 * @typedef {object} Trend a series between two points
 * @property {Series} series
 * @property {number} last
 * @property {number} change
 * @property {number} travel how far it went up and down in all
 * @property {number} peak
 * @property {number} mean
 * @property {number} rate bytes a second, by least squares
 */

const FIRST_CELL = 5;
/** So many times the usual wait between samples is a gap. */
const GAP_FACTOR = 5;

/**
 * The first index whose element is `value` or more.
 * @param {number[]} sorted
 * @param {number} value
 */
function lowerBound(sorted, value) {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The points from `first` to `last` as pieces, of which each of `cuts` begins a new one.
 * @param {number[]} cuts @param {number} first @param {number} last
 */
function piecesOf(cuts, first, last) {
  const starts = [first, ...cuts.filter((point) => point > first && point <= last)];
  return starts.map((start, index) => [start, (starts[index + 1] ?? last + 1) - 1]);
}

class Profile {
  /** @param {Samples & Facts} data */
  constructor(data) {
    /** @param {number} index */
    const column = (index) => data.points.map((point) => point[index]);
    this.data = data;
    this.times = column(0);
    this.totals = column(1);
    this.rss = column(2);
    this.missed = column(4);
    this.end = data.points.length - 1;
    /** For each point, the most that a key which it does not list can have: 0 unless it was cut. */
    this.unlisted = data.points.map((point) => {
      let rest = point[1];
      for (let i = FIRST_CELL + 1; i < point.length; i += 2) rest -= point[i];
      return clamp(rest, 0, point[point.length - 1]);
    });
    /** The points that list every key. */
    this.whole = [...this.times.keys()].filter((point) => !this.unlisted[point]);
    /** @type {Series} */
    this.total = { key: "total", at: [...this.times.keys()], sizes: this.totals, count: 0 };
    this.series = this.readSeries();
    /** The points that begin a new run of the program. */
    this.restarts = this.total.at.filter((point) => point && data.points[point][3] !== data.points[point - 1][3]);
    /** Those, and the points after a gap: no line leads to them. */
    this.breaks = this.total.at.filter((point) => this.restarts.includes(point) || this.followsGap(point));
  }

  /**
   * The usual wait is taken from both sides, since old points are thinned.
   * @param {number} point
   */
  followsGap(point) {
    /** @param {number} from @param {number} to */
    const usualWait = (from, to) => {
      const times = this.times.slice(Math.max(0, from), to);
      const waits = times.slice(1).map((time, index) => time - times[index]).sort((a, b) => a - b);
      return waits[(waits.length - 1) >> 1] ?? 0;
    };
    const usual = Math.max(usualWait(point - 6, point), usualWait(point, point + 6));
    return point > 0 && usual > 0 && this.times[point] - this.times[point - 1] > GAP_FACTOR * usual;
  }

  readSeries() {
    const { keys, points, counts } = this.data;
    /** @type {Series[]} */
    const all = keys.map((key) => ({ key, at: [], sizes: [], count: 0 }));
    points.forEach((cells, point) => {
      for (let i = FIRST_CELL; i < cells.length; i += 2) {
        const series = all[cells[i]];
        this.markAbsence(series, point);
        series.at.push(point);
        series.sizes.push(cells[i + 1]);
        if (point === this.end) series.count = counts[(i - FIRST_CELL) / 2];
      }
    });
    const used = all.filter((series) => series.at.length);
    used.forEach((series) => this.markAbsence(series, points.length));
    return used;
  }

  /**
   * Adds a zero at each end of the run of whole points before `point` that lack the key.
   * @param {Series} series
   * @param {number} point
   */
  markAbsence(series, point) {
    const previous = series.at.length ? series.at[series.at.length - 1] : -1;
    if (previous === point - 1) return;
    const first = lowerBound(this.whole, previous + 1);
    const last = lowerBound(this.whole, point) - 1;
    for (const index of first < last ? [first, last] : first === last ? [first] : []) {
      series.at.push(this.whole[index]);
      series.sizes.push(0);
    }
  }

  /**
   * Its size at a point; if the point was cut and lacks it, an estimate from either side.
   * @param {Series} series
   * @param {number} point
   * @param {number} next the first index in `series.at` that is not before the point
   */
  sizeAt({ at, sizes }, point, next = lowerBound(at, point)) {
    if (at[next] === point) return sizes[next];
    if (next === 0 || next === at.length) return 0;
    const from = this.times[at[next - 1]];
    const way = (this.times[point] - from) / (this.times[at[next]] - from || 1);
    return Math.min(this.unlisted[point], sizes[next - 1] + way * (sizes[next] - sizes[next - 1]));
  }

  /** @param {Series} series @param {number} point */
  isEstimate(series, point) {
    return this.unlisted[point] > 0 && series.at[lowerBound(series.at, point)] !== point;
  }

  /**
   * The sum of some series at every point.
   * @param {Series[]} many
   */
  sum(many) {
    const sums = new Float64Array(this.times.length);
    for (const series of many) {
      const { at } = series;
      for (let next = 0, point = at[0]; next < at.length; point++) {
        sums[point] += this.sizeAt(series, point, next);
        while (at[next] === point) next++;
      }
    }
    return sums;
  }

  /**
   * A restart empties the heap, so each run is fitted at its own height, all with one slope.
   * @param {Series} series
   * @param {number} first
   * @param {number} last
   * @returns {Trend}
   */
  trend(series, first, last) {
    const runs = piecesOf(this.restarts, first, last).map(([from, to]) => this.integrate(series, from, to));
    /** @param {(run: typeof runs[0]) => number} figure */
    const sum = (figure) => runs.reduce((total, run) => total + figure(run), 0);
    const span = sum((run) => run.span);
    return {
      series,
      last: this.sizeAt(series, last),
      change: sum((run) => run.change),
      travel: sum((run) => run.travel),
      peak: Math.max(...runs.map((run) => run.peak)),
      mean: span ? sum((run) => run.area) / span : sum((run) => run.peak) / runs.length,
      rate: span ? (12 * sum((run) => run.moment)) / sum((run) => run.span ** 3) : 0,
    };
  }

  /**
   * Over time, so that points count alike however unevenly they lie.
   * @param {Series} series
   * @param {number} first
   * @param {number} last
   */
  integrate(series, first, last) {
    const span = this.times[last] - this.times[first];
    const middle = this.times[first] + span / 2;
    const start = this.sizeAt(series, first);
    let time = -span / 2, size = start, travel = 0, peak = start, area = 0, moment = 0;
    for (let next = lowerBound(series.at, first + 1), point = first; point < last; next++) {
      point = Math.min(series.at[next] ?? last, last);
      const nextTime = this.times[point] - middle;
      const nextSize = this.sizeAt(series, point, next);
      const from = size - start, to = nextSize - start;
      area += ((nextTime - time) * (from + to)) / 2;
      moment += ((nextTime - time) * (from * (2 * time + nextTime) + to * (time + 2 * nextTime))) / 6;
      travel += Math.abs(to - from);
      time = nextTime;
      size = nextSize;
      peak = Math.max(peak, size);
    }
    return { span, change: size - start, travel, peak, area: area + start * span, moment };
  }

  /** @param {number} time */
  nearest(time) {
    const after = Math.min(lowerBound(this.times, time), this.end);
    return after && time - this.times[after - 1] < this.times[after] - time ? after - 1 : after;
  }
}
