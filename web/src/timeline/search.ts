// The timeline's search box, with its buttons and its count of matches.

import { Search } from "../data/queries";
import type { Trace } from "../data/trace";
import { type Child, div, h, span } from "../dom";
import { counted } from "../units";
import { tool } from "../widgets/parts";

export class SearchBar {
  readonly box = h("input", { type: "search", placeholder: "Search names", spellcheck: "false" });
  readonly parts: Child;
  /** Undefined while the box is empty. */
  current?: Search;
  private readonly found = span("found muted");

  constructor(
    private readonly trace: Trace,
    private readonly changed: () => void,
    next: (step: 1 | -1) => void,
  ) {
    const { box } = this;
    box.oninput = () => this.start();
    box.onkeydown = (event) => {
      if (event.key === "Enter") next(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") {
        box.blur();
        this.set("");
      }
    };
    const buttons = [
      tool("‹", "Previous match", () => next(-1)),
      tool("›", "Next match", () => next(1)),
    ];
    this.parts = [box, div("joined", buttons), this.found];
  }

  set(query: string) {
    this.box.value = query;
    this.start();
  }

  private start() {
    const query = this.box.value;
    this.current = query.trim() ? new Search(this.trace, query) : undefined;
    this.found.textContent = this.current ? counted(this.current.count, "match", "matches") : "";
    this.changed();
  }
}
