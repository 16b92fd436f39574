// What slices are called and coloured, and which rows of the tables they belong to.

import { COLOURS, kernelColour, softColour } from "../colours";
import { groupBy } from "../numbers";
import type { KernelRow, LabelKind, LabelPiece } from "./types";

export interface Label extends Omit<LabelPiece, "kind"> {
  kind: LabelKind;
  /** `text` adds to this what tells a kernel from others of its name. */
  name: string;
  colour: string;
}

/** By row: each kernel's name, with its program or its options where another has the same name. */
export function kernelNames(kernels: KernelRow[]): string[] {
  const alike = groupBy(kernels, (row) => row.display_name);
  const differences = [(row: KernelRow) => row.program, (row: KernelRow) => row.options];
  return kernels.map((row) => {
    const others = alike.get(row.display_name) ?? [];
    if (others.length < 2) return row.display_name;
    const own = differences.find(
      (of) => of(row) && others.every((it) => it === row || of(it) !== of(row)),
    );
    return `${row.display_name} (${own?.(row) ?? `variant ${others.indexOf(row) + 1}`})`;
  });
}

function colour({ text, kind, trouble, kernel_row }: LabelPiece): string {
  if (trouble) return trouble === "unfinished" ? COLOURS.unfinished : COLOURS.failed;
  if (typeof kernel_row === "number") return kernelColour(kernel_row);
  return kind === "range" ? softColour(text) : COLOURS[kind];
}

export function label(piece: LabelPiece, kernels: KernelRow[], names: string[]): Label {
  const row = piece.kernel_row;
  const [name, text] =
    typeof row !== "number" ? [piece.text, piece.text] : [kernels[row].display_name, names[row]];
  return { ...piece, name, text, colour: colour(piece) };
}

/** A few words on how a slice ended, if not well. */
export function troubleWords({ trouble, kind }: Label): string {
  if (trouble === "unfinished") return kind === "range" ? "never closed" : "unfinished";
  return trouble === "command_failed" ? "its command failed" : (trouble ?? "");
}
