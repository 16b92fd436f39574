// The pieces `explain` and `explain/N`: what `clscope explain` measured.

export type {
  CodeRow,
  EntryProblem as Problem,
  ExplainedKernel as Kernel,
  ExplainedLine as Line,
  ExplainEntry as Entry,
  ExplainList as List,
  ExplainPiece as Explained,
  KernelCode as Code,
} from "./generated";

export interface Place {
  file: string;
  line: number;
}

export const isAt = (one: Place, other: Place) =>
  one.file === other.file && one.line === other.line;
