// The timeline's search box, with its buttons and its count of matches.

import { Search } from "../data/search";
import type { Trace } from "../data/trace";
import { type Child, div, h, reason, span } from "../dom";
import { count, counted } from "../units";
import { framePlace, tool } from "../widgets/parts";

export class SearchBar {
  readonly box = h("input", { type: "search", placeholder: "Search names", spellcheck: "false" });
  readonly parts: Child;
  /** Undefined while the box is empty. */
  current?: Search;
  private readonly found = span("found clip muted");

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
    this.found.textContent = "";
    this.found.classList.toggle("pending", Boolean(this.current));
    if (this.current) void this.tell(this.current);
    this.changed();
  }

  private async tell(search: Search) {
    const text = await this.describe(search).catch(reason);
    if (search !== this.current) return;
    this.found.textContent = this.found.title = text;
    this.found.classList.remove("pending");
  }

  private async describe({ sequence, site }: Search): Promise<string> {
    const { all, leftOut } = await sequence.count();
    if (all === 0)
      return "No match. Try part of a name, or kind:kernel, kind:failed or kind:unfinished.";
    const frame = this.trace.summary.call_sites[site ?? -1]?.site;
    return [
      counted(all, "match", "matches"),
      frame ? ` from ${framePlace(frame)}` : "",
      leftOut > 0 ? `, of which ${count(leftOut)} are not in this file` : "",
    ].join("");
  }
}
