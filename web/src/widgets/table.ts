// A table that sorts by any column, and shows a long list a part at a time.

import { button, type Child, div, fill, h, link, span } from "../dom";
import { most } from "../numbers";
import { count } from "../units";
import { named } from "./parts";

const PAGE = 200;

export interface Column<Row> {
  title: string;
  /** What it sorts by. Unknown comes last either way. */
  value: (row: Row) => number | string | null;
  cell: (row: Row) => Child;
  kind: "text" | "figure";
  /** The colour of a bar that shows the value's size. */
  bar?: (row: Row) => string;
}

export function text<Row>(
  title: string,
  value: (row: Row) => string | number,
  cell: (row: Row) => Child = (row) =>
    h("span", { class: "clip", title: value(row) }, `${value(row)}`),
): Column<Row> {
  return { title, value, cell, kind: "text" };
}

/** A name behind a swatch of its colour. */
export function coloured<Row>(
  title: string,
  name: (row: Row) => string,
  colour: (row: Row) => string,
): Column<Row> {
  return text(title, name, (row) => named(colour(row), name(row)));
}

export function figure<Row>(
  title: string,
  value: (row: Row) => number | null,
  show: (value: number | null, row: Row) => Child,
  bar?: (row: Row) => string,
): Column<Row> {
  return { title, value, cell: (row) => show(value(row), row), kind: "figure", bar };
}

interface Options<Row> {
  /** The title of the column that it starts sorted by. */
  sort?: string;
  open?: (row: Row) => void;
  /** Rows to show at first. */
  limit?: number;
  /** What a filter is matched against; with this, a long table has one. */
  filter?: (row: Row) => string;
}

export function table<Row>(
  rows: Row[],
  all: (Column<Row> | false)[],
  { sort, open, limit = PAGE, filter }: Options<Row> = {},
): HTMLElement {
  const columns = all.filter((column) => column !== false);
  const peaks = columns.map(({ bar, value }) =>
    bar ? most(rows, (row) => Number(value(row))) : 0,
  );
  const [body, more] = [h("tbody"), div("more")];
  let sorted = columns.find((column) => column.title === sort);
  let [direction, query] = [-1, ""];

  function compare(a: number | string | null, b: number | string | null): number {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    if (typeof a === "number" && typeof b === "number") return direction * (a - b);
    return direction * String(a).localeCompare(String(b), "en", { numeric: true });
  }

  function line(row: Row): HTMLElement {
    const cells = columns.map(({ kind, cell, bar, value }, i) => {
      if (!bar) return h("td", { class: kind }, cell(row));
      const style = `width:${(100 * Number(value(row))) / (peaks[i] || 1)}%;background:${bar(row)}`;
      const meter = div("meter", h("div", { style }));
      return h("td", { class: `${kind} barred` }, div("", meter, span("", cell(row))));
    });
    if (!open) return h("tr", {}, cells);
    const onkeydown = (event: KeyboardEvent) => event.key === "Enter" && open(row);
    return h("tr", { class: "opens", tabindex: 0, onclick: () => open(row), onkeydown }, cells);
  }

  function draw() {
    const [shown, by] = [
      rows.filter((row) => !query || filter?.(row).toLowerCase().includes(query)),
      sorted,
    ];
    if (by) shown.sort((a, b) => compare(by.value(a), by.value(b)));
    const order = direction > 0 ? "ascending" : "descending";
    heads.forEach((head, i) => head.setAttribute("aria-sort", columns[i] === by ? order : "none"));
    fill(body, shown.slice(0, limit).map(line));
    const hidden = shown.length - limit;
    const step = Math.min(hidden, 5 * PAGE);
    const extend = () => {
      limit += step;
      draw();
    };
    const label = step < hidden ? `${count(step)} of ${count(hidden)}` : count(step);
    fill(more, hidden > 0 && link(`Show ${label} more`, extend));
  }

  const heads = columns.map((column) => {
    const choose = () => {
      direction = column === sorted ? -direction : column.kind === "text" ? 1 : -1;
      sorted = column;
      draw();
    };
    return h("th", { class: column.kind, scope: "col" }, button(column.title, choose));
  });
  const box = h("input", { type: "search", class: "filter", placeholder: "Filter" });
  box.oninput = () => {
    query = box.value.trim().toLowerCase();
    draw();
  };
  draw();
  const grid = h("table", {}, h("thead", {}, h("tr", {}, heads)), body);
  return div("table", filter && rows.length > 12 && box, div("sideways", grid), more);
}
