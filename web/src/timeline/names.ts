// The names beside the timeline's rows. Only those in view are elements.

import { button, div, fill, h, span } from "../dom";
import type { Placed, Rows } from "./rows";

export class Names {
  readonly element = div("names");
  private shown: Placed[] = [];

  constructor(
    private readonly rows: Rows,
    private readonly folded: () => void,
  ) {}

  draw(visible: Placed[]) {
    const { shown } = this;
    if (visible.length === shown.length && visible.every((row, i) => row === shown[i])) return;
    this.shown = visible;
    const focused = shown[[...this.element.children].indexOf(document.activeElement!)]?.row;
    const elements = visible.map(this.name);
    fill(this.element, elements);
    elements[visible.findIndex(({ row }) => row === focused)]?.focus({ preventScroll: true });
  }

  private readonly name = ({ row, depth, top, height }: Placed) => {
    const style = `top:${top}px;height:${height}px;padding-left:${12 + 14 * depth}px`;
    const attributes = {
      style,
      title: `${row.title}\n${row.note}`,
      "aria-current": row === this.rows.marked,
    };
    const text = [span("clip", row.title), span("clip muted", row.note)];
    if (!row.children) return h("div", { ...attributes, class: "name" }, text);
    const fold = () => {
      row.folded = !row.folded;
      this.rows.place();
      this.folded();
    };
    return button(text, fold, {
      ...attributes,
      class: "name group",
      "aria-expanded": `${!row.folded}`,
    });
  };
}
