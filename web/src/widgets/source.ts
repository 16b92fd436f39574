// Code with line numbers, opened at a kernel. OpenCL C has colours too.

import { type Child, div, h, span } from "../dom";

const TOKEN = new RegExp(
  [
    /(\/\/.*|\/\*[^]*?(?:\*\/|$(?![^])))/,
    /("(?:\\.|[^"\\\n])*"|^[ \t]*#[ \t]*\w+)/,
    /\b(\d[\w.]*)/,
    /\b((?:__)?(?:kernel|global|local|constant|private|read_only|write_only)|const|restrict|volatile|static|inline|typedef|struct|union|enum|if|else|for|while|do|switch|case|default|break|continue|return|sizeof)\b/,
    /\b((?:u?(?:char|short|int|long)|half|float|double)(?:2|3|4|8|16)?|void|bool|unsigned|\w+_t)\b/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gm",
);
const CLASSES = ["comment", "literal", "number", "keyword", "type"];
/** Generated programs can be huge. This many lines around the kernel are shown. */
const MOST_LINES = 3000;

/** OpenCL C, line by line. */
export function coloured(text: string): Child[][] {
  const lines: Child[][] = [[]];
  const add = (part: string, name?: string) =>
    part.split("\n").forEach((piece, i) => {
      if (i > 0) lines.push([]);
      lines[lines.length - 1].push(name && piece ? span(name, piece) : piece);
    });
  let done = 0;
  for (const match of text.matchAll(TOKEN)) {
    add(text.slice(done, match.index));
    add(match[0], CLASSES[match.slice(1).findIndex(Boolean)]);
    done = match.index + match[0].length;
  }
  add(text.slice(done));
  return lines;
}

/** The line that defines `kernel`, or failing that first names it; -1 if a macro makes its name. */
function lineOf(text: string, kernel: string): number {
  const name = kernel.replace(/\W/g, ".");
  const code = text.replace(TOKEN, (token, comment) =>
    comment ? token.replace(/./g, " ") : token,
  );
  for (const pattern of [
    // A definition has a body, and a declaration has a semicolon first.
    `\\bvoid\\s+${name}\\s*\\([^;{}]*\\{`,
    `^(\\w+ <(_pocl_kernel_)?)?${name}(_workgroup)?>?:$`,
    `\\b${name}\\s*\\([^;{}]*\\{`,
    `\\b${name}\\b`,
  ]) {
    const found = code.search(new RegExp(pattern, "m"));
    if (found >= 0) return code.slice(0, found).split("\n").length - 1;
  }
  return -1;
}

export const source = (text: string, kernel: string) => numbered(text, kernel, coloured);

/** Any other code, or a log. */
export const listing = (text: string, kernel: string) =>
  numbered(text, kernel, (text) => text.split("\n").map((line) => [line]));

function numbered(text: string, kernel: string, parts: (text: string) => Child[][]): Child {
  const lines = text.trimEnd().split(/\r?\n/);
  const own = lineOf(lines.join("\n"), kernel);
  const first = Math.max(0, own - MOST_LINES / 2);
  const rows = parts(lines.slice(first, first + MOST_LINES).join("\n")).map((line, i) =>
    h("div", { class: first + i === own && "own", "data-line": first + i + 1 }, line),
  );
  const shown = h("pre", { class: "source", tabindex: 0 }, rows);
  requestAnimationFrame(() => (shown.scrollTop = (rows[own - first]?.offsetTop ?? 0) - 40));
  const part = `Lines ${first + 1} to ${first + rows.length} of ${lines.length}.`;
  return [shown, rows.length < lines.length && div("more muted", part)];
}
