// Time by stack: callers above, and what took the time at the tip.

import { COLOURS, softColour } from "../colours";
import type { Frame } from "../data/types";
import { type Child, div, fill, h } from "../dom";
import { counted, duration, share } from "../units";
import { frameName, framePlace } from "./parts";
import { tip } from "./tooltip";

const ROW = 22;
/** Of the graph's width. Narrower frames appear on zooming in. */
const NARROWEST = 0.001;

export interface Step {
  name: string;
  place: string;
  colour: string;
}

export interface Path {
  /** The outermost first. */
  steps: Step[];
  ns: number;
  count: number;
}

interface Branch extends Step {
  ns: number;
  count: number;
  parent?: Branch;
  children: Map<string, Branch>;
}

export const frameStep = (frame: Frame): Step => ({
  name: frameName(frame),
  place: frame.file ? framePlace(frame) : "",
  colour: frame.file ? softColour(frame.file) : COLOURS.host,
});

function tree(name: string, paths: Path[]): Branch {
  const blank = () => ({ ns: 0, count: 0, children: new Map<string, Branch>() });
  const root: Branch = { name, place: "", colour: COLOURS.host, ...blank() };
  for (const { steps, ns, count } of paths) {
    let parent = root;
    root.ns += ns;
    root.count += count;
    for (const step of steps) {
      const key = `${step.name}\n${step.place}`;
      const branch = parent.children.get(key) ?? { ...step, ...blank(), parent };
      parent.children.set(key, branch);
      branch.ns += ns;
      branch.count += count;
      parent = branch;
    }
  }
  return root;
}

/** `unit` is what a path's count counts. */
export function flameGraph(title: string, unit: string, paths: Path[]) {
  const [root, graph] = [tree(title, paths), div("flame")];

  function zoom(focus: Branch) {
    const boxes: Child[] = [];
    let deepest = 0;
    const box = (branch: Branch, depth: number, left: number, width: number) => {
      const { name, place, colour, ns, count } = branch;
      const style = `left:${100 * left}%;width:${100 * width}%;top:${depth * ROW}px;background:${colour}`;
      const about = tip(
        name,
        place,
        `${duration(ns)}, ${share(ns, root.ns)}, in ${counted(count, unit)}`,
      );
      const label = width > 0.015 && [name, h("i", {}, ` ${place}`)];
      boxes.push(h("div", { style, onclick: () => zoom(branch), ...about }, label));
      deepest = Math.max(deepest, depth);
    };
    const descend = (branch: Branch, depth: number, left: number) => {
      box(branch, depth, left, branch.ns / focus.ns);
      for (const child of [...branch.children.values()].sort((a, b) => b.ns - a.ns)) {
        if (child.ns / focus.ns >= NARROWEST) descend(child, depth + 1, left);
        left += child.ns / focus.ns;
      }
    };
    const above: Branch[] = [];
    for (let branch = focus.parent; branch; branch = branch.parent) above.unshift(branch);
    above.forEach((branch, depth) => box(branch, depth, 0, 1));
    descend(focus, above.length, 0);
    fill(graph, boxes).style.height = `${(deepest + 1) * ROW}px`;
  }

  zoom(root);
  return graph;
}
