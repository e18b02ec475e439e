// A sortable table that builds only as many rows as are asked for.
/// <reference path="common.js" />
"use strict";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [help]
 * @property {(row: Row) => Node | string} show
 * @property {(row: Row) => number | string} [order] without it the column does not sort
 */

const ROWS_AT_FIRST = 50;

/** @template Row */
class Table {
  /**
   * @param {HTMLElement} element
   * @param {Column<Row>[]} columns
   * @param {string} sortedBy a column's title
   * @param {(element: HTMLElement, row: Row) => void} [decorate]
   */
  constructor(element, columns, sortedBy, decorate) {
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
    this.foot.setAttribute("colspan", String(columns.length));
    element.append(make("thead", "", make("tr", "", ...this.heads)), this.body,
      make("tfoot", "", make("tr", "", this.foot)));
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
    this.body.replaceChildren(...sorted.slice(0, this.limit).map(({ row }) => {
      const element = make("tr", "", ...this.columns.map((column) => make("td", "", column.show(row))));
      this.decorate?.(element, row);
      return element;
    }));
    this.showFoot();
  }

  showFoot() {
    const count = this.rows.length;
    this.foot.textContent = count ? counted(count, "key") : "No key matches.";
    if (count <= this.limit) return;
    const more = make("button", "more", "Show more");
    more.onclick = () => {
      this.limit *= 3;
      this.show(this.rows);
    };
    this.foot.replaceChildren(`${formatCount(this.limit)} of ${counted(count, "key")}`, more);
  }
}
