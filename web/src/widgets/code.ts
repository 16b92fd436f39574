// A kernel's source beside its PTX and machine code. Choosing a row marks its line in all three.

import type { Code, CodeRow, Line, Place } from "../data/explain";
import { isAt } from "../data/explain";
import { type Child, div, h, span } from "../dom";
import { most } from "../numbers";
import { percent } from "../units";
import { coloured } from "./source";

interface Row {
  element: HTMLElement;
  /** The position of its line in the source. */
  source: number | null;
  share: number;
}

interface Pane {
  scroller: HTMLElement;
  rows: Row[];
}

const key = ({ file, line }: Place) => `${line} ${file}`;

export class CodePanes {
  readonly element = div("code-panes");
  private readonly panes: Pane[] = [];

  constructor(
    private readonly code: Code,
    lines: Line[],
    private readonly onChoice: (place: Place) => void,
  ) {
    this.addSource(new Map(lines.map((line) => [key(line), line])));
    this.addListing("PTX", code.ptx, String);
    this.addListing("Machine code", code.machine, (at) => at.toString(16).padStart(4, "0"));
  }

  /** Marks the rows of a line, and scrolls each pane but `still` to the costliest of them. */
  choose(place: Place, still?: HTMLElement) {
    const source = this.code.source.findIndex((row) => isAt(row, place));
    for (const { scroller, rows } of this.panes) {
      rows.forEach((row) => row.element.classList.toggle("own", row.source === source));
      const [top] = rows.filter((row) => row.source === source).sort((a, b) => b.share - a.share);
      if (top && scroller !== still)
        scroller.scrollTop = top.element.offsetTop - scroller.clientHeight / 3;
    }
    this.onChoice(place);
  }

  private row(source: number | null, number: string, share: number, peak: number, text: Child) {
    const style = `--heat:${(100 * share) / (peak || 1)}%`;
    const heat = h("span", { class: "heat", style }, share >= 0.001 && percent(share));
    const element = div("row", heat, span("place", number), span("text", text));
    if (source !== null) {
      const choose = () => this.choose(this.code.source[source], element.parentElement!);
      element.onclick = choose;
      element.onkeydown = (event) => event.key === "Enter" && choose();
    }
    return { element, source, share };
  }

  private add(title: string, rows: Row[], children: Child) {
    const scroller = h("pre", { class: "source", tabindex: 0, "aria-label": title }, children);
    this.panes.push({ scroller, rows });
    this.element.append(div("", h("h3", {}, title), scroller));
  }

  private addSource(lines: Map<string, Line>) {
    const { source } = this.code;
    const peak = most([...lines.values()], (line) => line.share);
    const hasFiles = source.some(({ file }) => file !== source[0].file);
    const starts = (i: number) =>
      i === 0 || !isAt(source[i], { ...source[i - 1], line: source[i - 1].line + 1 });
    // A comment that a gap cuts off must not colour the lines after the gap.
    const parts: string[][] = [];
    source.forEach(({ text }, i) => (starts(i) ? parts.push([text]) : parts.at(-1)!.push(text)));
    const texts = parts.flatMap((part) => coloured(part.join("\n")));
    const rows = source.map((place, i) => {
      const line = lines.get(key(place));
      const row = this.row(i, `${place.line}`, line?.share ?? 0, peak, texts[i]);
      if (line) row.element.tabIndex = 0;
      row.element.classList.toggle("problem", Boolean(line?.problems.length));
      return row;
    });
    const gap = (i: number) =>
      starts(i) && (i > 0 || hasFiles) && h("p", { class: "muted" }, `⋯ ${source[i].file}`);
    const children = rows.map((row, i) => [gap(i), row.element]);
    this.add("Source", rows, children);
  }

  private addListing(title: string, listing: CodeRow[], number: (number: number) => string) {
    if (listing.length === 0) return;
    const peak = most(listing, (row) => row.share);
    const rows = listing.map((it) => this.row(it.row, number(it.number), it.share, peak, it.text));
    const children = rows.map((row) => row.element);
    this.add(title, rows, children);
  }
}
