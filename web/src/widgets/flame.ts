// Device time by the stack that enqueued it: callers above, and the kernel or transfer at the tip.

import { COLOURS, softColour } from "../colours";
import type { DeviceStack, Frame } from "../data/types";
import { type Child, div, fill, h } from "../dom";
import { counted, duration, share } from "../units";
import { frameName, framePlace } from "./parts";
import { tip } from "./tooltip";

const ROW = 22;
/** Of the graph's width. Narrower frames appear on zooming in. */
const NARROWEST = 0.001;

interface Branch {
  name: string;
  place: string;
  colour: string;
  ns: number;
  count: number;
  parent?: Branch;
  children: Map<string, Branch>;
}

function tree(stacks: DeviceStack[], tipColour: (name: string) => string): Branch {
  const blank = () => ({ ns: 0, count: 0, children: new Map<string, Branch>() });
  const root: Branch = { name: "All device time", place: "", colour: COLOURS.host, ...blank() };
  for (const { stack, name, total_ns, count } of stacks) {
    // A library without symbols is one box, however many frames it has.
    const repeats = (frame: Frame, i: number) =>
      frame.function === null &&
      stack[i + 1]?.function === null &&
      stack[i + 1].module === frame.module;
    const callers = stack
      .filter((frame, i) => !repeats(frame, i))
      .map((frame) => ({
        name: frameName(frame),
        place: frame.file ? framePlace(frame) : "",
        colour: frame.file ? softColour(frame.file) : COLOURS.host,
      }));
    let parent = root;
    root.ns += total_ns;
    root.count += count;
    for (const step of [...callers.reverse(), { name, place: "", colour: tipColour(name) }]) {
      const key = `${step.name}\n${step.place}`;
      const branch = parent.children.get(key) ?? { ...step, ...blank(), parent };
      parent.children.set(key, branch);
      branch.ns += total_ns;
      branch.count += count;
      parent = branch;
    }
  }
  return root;
}

export function flameGraph(stacks: DeviceStack[], tipColour: (name: string) => string) {
  const [root, graph] = [tree(stacks, tipColour), div("flame")];

  function zoom(focus: Branch) {
    const boxes: Child[] = [];
    let deepest = 0;
    const box = (branch: Branch, depth: number, left: number, width: number) => {
      const { name, place, colour, ns, count } = branch;
      const style = `left:${100 * left}%;width:${100 * width}%;top:${depth * ROW}px;background:${colour}`;
      const about = tip(
        name,
        place,
        `${duration(ns)}, ${share(ns, root.ns)}, in ${counted(count, "command")}`,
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
