import type { Findings, Summary } from "../src/data/types";
import type { User } from "./browser";

interface Span {
  start_ns: number;
  end_ns: number;
}

/** What `report`, `check` and `calls` print with `--json`; of calls, only the last ones. */
export interface Facts {
  report: Summary;
  check: Findings;
  calls: (Span & { name: string; command?: Span & { kernel?: string } })[];
  /** `report --all`. */
  text: string;
  /** The lines of the program's source. */
  source: string[];
}

export type Scene = (user: User, facts: Facts) => Promise<void>;
