// A sortable table that builds only as many rows as are asked for.
/// <reference path="common.js" />
"use strict";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [help]
 * @property {number} [spare] where the table is too wide, the columns that have it go, the lowest first
 * @property {(row: Row) => Node | string} show
 * @property {(row: Row) => number | string} [order] without it the column does not sort
 */

const ROWS_AT_FIRST = 50;

/** @template Row */
class Table {
  /**
   * @param {HTMLElement} element a table, alone in an element of class "table"
   * @param {Column<Row>[]} columns
   * @param {string} sortedBy a column's title
   * @param {(element: HTMLElement, row: Row) => void} [decorate]
   */
  constructor(element, columns, sortedBy, decorate) {
    this.element = element;
    this.columns = columns;
    this.decorate = decorate;
    this.sorted = columns.findIndex((column) => column.title === sortedBy);
    this.descending = true;
    this.limit = ROWS_AT_FIRST;
    /** @type {Row[]} */
    this.rows = [];
    this.heads = columns.map((column, index) => this.makeHead(column, index));
    this.body = make("tbody", "");
    this.foot = make("td", "");
    element.append(make("thead", "", make("tr", "", ...this.heads)), this.body,
      make("tfoot", "", make("tr", "", this.foot)));
    window.addEventListener("resize", () => this.fit());
  }

  /** @param {Column<Row>} column @param {number} index */
  makeHead(column, index) {
    const head = make("th", "", column.order ? make("button", "", column.title) : column.title);
    head.title = column.help ?? "";
    if (column.order) {
      head.onclick = () => {
        this.descending = this.sorted === index ? !this.descending : index > 0;
        this.sorted = index;
        this.show(this.rows);
      };
    }
    return head;
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.rows = rows;
    const order = this.columns[this.sorted].order ?? (() => 0);
    const sign = this.descending ? -1 : 1;
    const sorted = rows.map((row) => ({ row, value: order(row) }))
      .sort((a, b) => sign * (a.value < b.value ? -1 : a.value > b.value ? 1 : 0));
    this.heads.forEach((head) => head.removeAttribute("aria-sort"));
    this.heads[this.sorted].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    refill(this.body, sorted.slice(0, this.limit).map(({ row }) => {
      const element = make("tr", "", ...this.columns.map((column) => make("td", "", column.show(row))));
      this.decorate?.(element, row);
      return element;
    }));
    this.showFoot();
    this.fit();
  }

  /** By measuring, since the width depends on the font and on the figures. */
  fit() {
    const rows = [this.heads, ...[...this.body.children].map((row) => [...row.children])];
    /** @param {number} index @param {boolean} hidden */
    const hide = (index, hidden) => {
      rows.forEach((cells) => cells[index].toggleAttribute("hidden", hidden));
      this.foot.setAttribute("colspan", String(this.heads.filter((head) => !head.hidden).length));
    };
    const spares = this.columns.map(({ spare = 0 }, index) => ({ spare, index })).filter(({ spare }) => spare);
    spares.forEach(({ index }) => hide(index, false));
    for (const { index } of spares.sort((a, b) => a.spare - b.spare)) {
      if (this.element.offsetWidth <= (this.element.parentElement?.clientWidth ?? 0)) break;
      hide(index, index !== this.sorted);
    }
  }

  showFoot() {
    const count = this.rows.length;
    if (count <= this.limit) {
      this.foot.textContent = count ? counted(count, "key") : "No key matches.";
      return;
    }
    const more = make("button", "more", "Show more");
    more.dataset.focus = "more";
    more.onclick = () => {
      this.limit *= 3;
      this.show(this.rows);
    };
    refill(this.foot, [new Text(`${formatCount(this.limit)} of ${counted(count, "key")}`), more]);
  }
}
