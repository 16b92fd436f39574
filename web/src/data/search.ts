// The timeline's search language. A slice must match every term of a query:
//
//   blur           part of a name, in any case
//   "blur"         a whole name, exactly
//   kind:failed    a kind of slice, or how it ended
//   status:CL_…    the error of a failure
//   kernel:2       a row of the table of kernels, counted from 1
//   site:3         a row of the table of call sites, counted from 1
//   time:100-900   a span, in nanoseconds from the start of the run

import type { Label } from "./labels";
import { Sequence } from "./sequence";
import type { Trace } from "./trace";

const TERM = /(?<!\S)(kind|status|kernel|site|time):(\S+)/gi;

export const isCall = ({ kind }: Label) =>
  ["build", "wait", "transfer_call", "enqueue", "call"].includes(kind);

/** The kind that says exactly how a slice ended. */
function ending(label: Label): string {
  return label.trouble === "failed" && isCall(label) ? "call_failed" : (label.trouble ?? "ok");
}

function kinds(label: Label) {
  return [label.kind, label.other, ending(label), label.trouble?.endsWith("failed") && "failed"];
}

const TESTS: Record<string, (label: Label, value: string) => boolean> = {
  kind: (label, value) => kinds(label).includes(value),
  status: (label, value) => label.status?.toLowerCase() === value,
  kernel: (label, value) => label.kernel_row === Number(value) - 1,
  site: (label, value) => label.site_row === Number(value) - 1,
  time: () => true,
};

export const named = (name: string, kind: string) => `"${name}" kind:${kind}`;

export const ofKernel = ({ summary }: Trace, row: number) =>
  `"${summary.kernels[row].display_name}" kernel:${row + 1}`;

/** Finds the slices that are like those of `label`, from whichever call site. */
export function queryOf(label: Label): string {
  const { name, kind, kernel_row, status } = label;
  const which =
    typeof kernel_row !== "number" ? named(name, kind) : `"${name}" kernel:${kernel_row + 1}`;
  return `${which} kind:${ending(label)}${status ? ` status:${status}` : ""}`;
}

export class Search {
  /** By label. */
  readonly matches: boolean[];
  readonly during?: [number, number];
  /** The row of the call site that it asks for. */
  readonly site?: number;
  readonly sequence: Sequence;

  constructor(trace: Trace, query: string) {
    const [quoted, whole] = /"(.*)"/s.exec(query) ?? [""];
    const rest = query.replace(quoted, " ");
    const terms = [...rest.matchAll(TERM)].map(([, key, value]) => [
      key.toLowerCase(),
      value.toLowerCase(),
    ]);
    const part = rest.replace(TERM, "").trim().toLowerCase();
    this.matches = trace.labels.map(
      (label) =>
        (!quoted || label.name === whole || label.text === whole) &&
        label.text.toLowerCase().includes(part) &&
        terms.every(([key, value]) => TESTS[key](label, value)),
    );
    for (const [key, value] of terms) {
      const [from, to] = value.split("-").map(Number);
      if (key === "time" && from <= to) this.during = [from, to];
      if (key === "site") this.site = from - 1;
    }
    const tracks = trace.tracks().filter((it) => it.holdsEvents || it.kind === "samples");
    this.sequence = new Sequence(
      trace,
      tracks,
      (label) => this.matches[label],
      ...(this.during ?? []),
    );
  }
}
