// A table that sorts and filters, and shows a long list a part at a time. The address holds its state.

import { address } from "../address";
import { button, type Child, div, fill, h, link, span } from "../dom";
import { most } from "../numbers";
import { count } from "../units";
import { named, nothing } from "./parts";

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
  /** The rows that `open` can do something with. By default, all. */
  opens?: (row: Row) => boolean;
  /** The row that is marked as the chosen one. */
  isChosen?: (row: Row) => boolean;
  /** Rows to show at first. */
  limit?: number;
  /** Gives it a filter. That matches all that a row shows, and the text that a function adds. */
  filter?: boolean | ((row: Row) => string);
  /** Its name in the address, where another table of the view starts with the same column. */
  name?: string;
}

export function table<Row>(
  rows: Row[],
  all: (Column<Row> | false)[],
  { sort, open, opens, isChosen, limit = PAGE, filter, name }: Options<Row> = {},
): HTMLElement {
  const columns = all.filter((column) => column !== false);
  const peaks = columns.map(({ bar, value }) =>
    bar ? most(rows, (row) => Number(value(row))) : 0,
  );
  const [body, more] = [h("tbody"), div("more")];
  const key = name ?? columns[0].title.toLowerCase().replace(/\W+/g, "_");
  const [, minus, title] = /^(-?)(.*)/.exec(address.get(`${key}.sort`) || `-${sort}`)!;
  let sorted = columns.find((column) => column.title === title);
  let direction = minus ? -1 : 1;
  const value = address.get(`${key}.filter`);
  const box = h("input", { type: "search", class: "filter", placeholder: "Filter", value });
  const texts = new Map<Row, string>();

  function textOf(row: Row): string {
    if (!texts.has(row)) {
      const shown = columns.map(({ cell }) => div("", cell(row)).textContent);
      const added = typeof filter === "function" ? filter(row) : "";
      texts.set(row, [...shown, added].join(" ").toLowerCase());
    }
    return texts.get(row)!;
  }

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
    if (!open || opens?.(row) === false) return h("tr", {}, cells);
    const onclick = ({ target }: Event) => {
      // A link in a cell leads somewhere else.
      if ((target as Element).closest("button")) return;
      open(row);
      if (!isChosen) return;
      for (const other of body.children) other.removeAttribute("aria-current");
      element.setAttribute("aria-current", "true");
    };
    const onkeydown = (event: KeyboardEvent) => event.key === "Enter" && onclick(event);
    const attributes = { class: "opens", tabindex: 0, "aria-current": isChosen?.(row) };
    const element = h("tr", { ...attributes, onclick, onkeydown }, cells);
    return element;
  }

  function draw() {
    const [query, by] = [box.value.trim(), sorted];
    const shown = rows.filter((row) => !query || textOf(row).includes(query.toLowerCase()));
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
    const isEmpty = query && shown.length === 0;
    fill(
      more,
      hidden > 0 && link(`Show ${label} more`, extend),
      isEmpty && nothing(`None of the ${count(rows.length)} rows contains “${query}”.`),
    );
  }

  const heads = columns.map((column) => {
    const choose = () => {
      direction = column === sorted ? -direction : column.kind === "text" ? 1 : -1;
      sorted = column;
      address.set({ [`${key}.sort`]: (direction < 0 ? "-" : "") + column.title });
      draw();
    };
    return h("th", { class: column.kind, scope: "col" }, button(column.title, choose));
  });
  box.oninput = () => {
    address.set({ [`${key}.filter`]: box.value });
    draw();
  };
  draw();
  const grid = h("table", {}, h("thead", {}, h("tr", {}, heads)), body);
  return div(
    "table",
    (value !== "" || (Boolean(filter) && rows.length > 1)) && box,
    div("sideways", grid),
    more,
  );
}
