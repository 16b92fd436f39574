// The small things that views are made of.

import { COLOURS } from "../colours";
import type { Frame, HostTime, Stack } from "../data/types";
import { button, type Child, div, h, span } from "../dom";
import { sum } from "../numbers";
import { counted, duration, share } from "../units";
import { tip } from "./tooltip";

export function card(title: string, aside: Child, ...body: Child[]): HTMLElement {
  const head = div("card-head", h("h2", {}, title), div("aside", aside));
  return h("section", { class: "card", "aria-label": title }, head, body);
}

export function tiles(...figures: [label: string, value: string][]): HTMLElement {
  const tile = ([label, value]: string[]) => div("tile", div("muted", label), div("figure", value));
  return div("tiles", figures.map(tile));
}

/** A button of a toolbar, whose label alone would not say what it does. */
export const tool = (label: string, title: string, action: () => void) =>
  button(label, action, { class: "plain", title, "aria-label": title });

export const swatch = (colour: string) =>
  h("span", { class: "swatch", style: `background:${colour}` });

export const named = (colour: string, name: string) =>
  h("span", { class: "named", title: name }, swatch(colour), span("clip", name));

export const nothing = (...text: Child[]) => div("nothing muted", text.map(withCode));

/** Shows what stands between backticks as code. */
export function withCode(text: Child): Child {
  if (typeof text !== "string") return text;
  return text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

export const notice = (kind: string, text: string) => div(`notice ${kind}`, withCode(text));

/** Rows whose value is missing are left out. */
export function fields(rows: [string, Child][]): HTMLElement {
  const row = ([name, value]: [string, Child]) => value && [h("dt", {}, name), h("dd", {}, value)];
  return h("dl", {}, rows.map(row));
}

export interface Part {
  name: string;
  colour: string;
  ns: number;
}

export function hostParts(time: HostTime): Part[] {
  const parts: [string, string, number][] = [
    ["Waiting for kernels", COLOURS.kernel, time.waiting_for_kernels_ns],
    ["Transferring", COLOURS.host_to_device, time.transferring_ns],
    ["Waiting for kernels or transfers", COLOURS.wait, time.waiting_unknown_ns],
    ["Compiling", COLOURS.build, time.compiling_ns],
    ["Other OpenCL calls", COLOURS.enqueue, time.other_calls_ns],
    ["The program's own code", COLOURS.host, time.own_code_ns],
    ["Not recorded", "var(--line)", time.not_recorded_ns],
  ];
  return parts.map(([name, colour, ns]) => ({ name, colour, ns })).filter((part) => part.ns > 0);
}

/** Parts side by side, in a bar whose whole length is `scale`. Those under a pixel are not drawn. */
export function stackedBar(parts: Part[], scale = sum(parts, (part) => part.ns)): HTMLElement {
  const whole = sum(parts, (part) => part.ns);
  const piece = ({ name, colour, ns }: Part) =>
    h("div", {
      style: `background:${colour};width:${(100 * ns) / scale}%`,
      ...tip(name, `${duration(ns)}, ${share(ns, whole)}`),
    });
  return div("stacked", parts.filter((part) => part.ns >= scale / 1000).map(piece));
}

export function legend(parts: Part[]): HTMLElement {
  const whole = sum(parts, (part) => part.ns);
  const entry = ({ name, colour, ns }: Part) =>
    div(
      "",
      named(colour, name),
      div("", span("figure", duration(ns)), span("muted", share(ns, whole))),
    );
  return div("legend", parts.map(entry));
}

const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const frameName = (frame: Frame) => frame.function ?? baseName(frame.module ?? "?");

/** `solver.py:41`, or `app+0x11a4` where there is no line. Beside its name, "app" is said once. */
export function framePlace(frame: Frame, besideName = false): string {
  const { file, line, module, address } = frame;
  if (file) return line === null ? baseName(file) : `${baseName(file)}:${line}`;
  const where = besideName && frame.function === null ? "" : baseName(module ?? "");
  return where + (address ? `+0x${address.toString(16)}` : "");
}

/** Opens at the user's own frame. Those inside it, a binding's or a library's, are folded. */
export function stackList({ frames, site }: Stack): Child {
  const item = (frame: Frame) => {
    const isSite = site !== null && frame === frames[site];
    const attributes = { class: isSite && "site", title: frame.file ?? frame.module ?? false };
    return h(
      "li",
      attributes,
      span("clip", frameName(frame)),
      span("clip place", framePlace(frame, true)),
    );
  };
  const list = (frames: Frame[]) => h("ol", { class: "stack" }, frames.map(item));
  const inner = frames.slice(0, site ?? 0);
  const title = h("summary", {}, `${counted(inner.length, "frame")} in libraries`);
  return [
    inner.length > 0 && h("details", { class: "muted" }, title, list(inner)),
    list(frames.slice(inner.length)),
  ];
}
