// Builds elements. Text only ever becomes a text node, so a program's own cannot become markup.

export type Child = Node | string | null | undefined | false | Child[];
type Listener = (event: never) => void;
type Attributes = Record<string, string | number | boolean | undefined | Listener>;

function nodes(child: Child): (Node | string)[] {
  return Array.isArray(child) ? child.flatMap(nodes) : child ? [child] : [];
}

export function fill<E extends Element>(element: E, ...children: Child[]): E {
  const fragment = document.createDocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
  return element;
}

function dress<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value as () => void);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return dress(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const div = (name: string, ...children: Child[]) => h("div", { class: name }, children);
export const span = (name: string, ...children: Child[]) => h("span", { class: name }, children);

export function button(label: Child, onclick: () => void, attributes: Attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

export const link = (label: Child, onclick: () => void) =>
  button(label, onclick, { class: "link" });

export const reason = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Stands in for content that is on its way, and says why if it does not come. */
export function later(content: Promise<Child>, name = "contents"): HTMLElement {
  const holder = div(name, div("muted pending", "Reading the trace…"));
  content.then(
    (child) => fill(holder, child),
    (error) => fill(holder, div("notice error", reason(error))),
  );
  return holder;
}
