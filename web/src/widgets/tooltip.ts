import { type Child, div, fill, h } from "../dom";

const element = h("div", { class: "tooltip", role: "tooltip", hidden: true });

export const tooltip = {
  element,

  show({ clientX, clientY }: MouseEvent, title: Child, ...lines: Child[]) {
    const rest = lines.map((line) => line && div("muted", line));
    fill(element, div("strong", title), rest).hidden = false;
    const [width, height] = [element.offsetWidth, element.offsetHeight];
    const x = Math.max(4, Math.min(clientX + 14, innerWidth - width - 8));
    const y = clientY + height + 24 > innerHeight ? clientY - height - 10 : clientY + 18;
    element.style.transform = `translate(${x}px, ${y}px)`;
  },

  hide() {
    element.hidden = true;
  },
};

/** The attributes that give an element a tooltip. */
export function tip(title: string, ...lines: (string | false)[]) {
  return {
    onmousemove: (event: MouseEvent) => tooltip.show(event, title, ...lines),
    onmouseleave: () => tooltip.hide(),
  };
}
