// Turns the mouse and the keyboard into moves of the timeline.

import { tooltip } from "../widgets/tooltip";
import type { SearchBar } from "./search";
import type { Viewport } from "./viewport";

export const HELP: [keys: string, effect: string][] = [
  ["Wheel, W S", "zoom"],
  ["Drag, A D", "pan"],
  ["Click", "select a slice"],
  ["Shift + drag", "select a range"],
  ["F, double-click", "zoom to the selection"],
  [", .", "previous and next slice"],
  ["/", "search"],
  ["0", "show the whole run"],
  ["Esc", "clear the selection"],
];

interface Drag {
  move: (event: PointerEvent) => void;
  end?: () => void;
  /** Pressed and let go without moving. */
  click?: (event: PointerEvent) => void;
}

export function draggable(element: HTMLElement, begin: (down: PointerEvent) => Drag) {
  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const drag = begin(down);
    let moved = false;
    const over = new AbortController();
    const on = (type: "pointermove" | "pointerup" | "pointercancel", listener: Drag["move"]) =>
      element.addEventListener(type, listener, { signal: over.signal });
    element.setPointerCapture(down.pointerId);
    on("pointermove", (event) => {
      moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 3;
      if (moved) drag.move(event);
    });
    on("pointerup", (event) => {
      over.abort();
      if (moved) drag.end?.();
      else drag.click?.(event);
    });
    on("pointercancel", () => over.abort());
  });
}

/** Zooms at `x`, or pans if the wheel goes sideways. */
export function zoomByWheel(viewport: Viewport, event: WheelEvent, x: number) {
  event.preventDefault();
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32;
  const [across, down] = [event.deltaX * unit, event.deltaY * unit];
  // A pinch comes as a wheel with Control, in much smaller steps.
  const pace = event.ctrlKey && Math.abs(down) < 50 ? 0.012 : 0.003;
  if (event.shiftKey || Math.abs(across) > Math.abs(down)) viewport.pan(across || down);
  else viewport.zoom(Math.exp(down * pace), x);
}

export type Keys = [names: string[], action: () => void][];

/** `pointerX` gives the place to zoom at, if that is not the middle. */
export function viewportKeys(viewport: Viewport, pointerX?: () => number | undefined): Keys {
  return [
    [["w", "+", "="], () => viewport.zoom(1 / 1.4, pointerX?.())],
    [["s", "-"], () => viewport.zoom(1.4, pointerX?.())],
    [["a", "arrowleft"], () => viewport.pan(-viewport.width / 8)],
    [["d", "arrowright"], () => viewport.pan(viewport.width / 8)],
    [["0", "home"], () => viewport.show(0, viewport.end)],
  ];
}

export function press(keys: Keys, event: KeyboardEvent) {
  const action = keys.find(([names]) => names.includes(event.key.toLowerCase()))?.[1];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  tooltip.hide();
  action();
}

/** What the mouse and the keyboard act on. */
interface Target {
  element: HTMLElement;
  canvas: HTMLElement;
  scroller: HTMLElement;
  panel: HTMLElement;
  viewport: Viewport;
  search: SearchBar;
  clear(): void;
  click(time: number, event?: MouseEvent): void;
  zoomToClicked(): void;
  frameSelection(): void;
  hover(event?: MouseEvent): void;
  markRange(a: number, b: number): void;
  showStatistics(): void;
  step(by: 1 | -1): void;
}

export function listen(view: Target, ruler: HTMLElement, map: HTMLElement) {
  const { viewport, canvas, scroller } = view;
  const xOf = (event: MouseEvent) => event.clientX - canvas.getBoundingClientRect().left;
  const timeOf = (event: MouseEvent) => Math.round(viewport.time(xOf(event)));
  let pointerX: number | undefined;

  // The first click of a double-click can open the panel or scroll the rows, so the second may land
  // on anything.
  let [first, isSecond] = [undefined as MouseEvent | undefined, false];
  const onPress = (event: MouseEvent) => {
    const [x, y] = [
      event.clientX - (first?.clientX ?? NaN),
      event.clientY - (first?.clientY ?? NaN),
    ];
    [first, isSecond] = [undefined, event.detail === 2 && Math.hypot(x, y) < 8];
    if (!isSecond) return;
    event.preventDefault();
    view.zoomToClicked();
  };
  view.element.addEventListener("mousedown", onPress, true);
  view.element.addEventListener(
    "click",
    (event) => isSecond && event.detail && event.stopPropagation(),
    true,
  );
  const click = (event: MouseEvent, isOnRows: boolean) => {
    if (isSecond) return;
    first = event;
    view.click(timeOf(event), isOnRows ? event : undefined);
  };

  const measure = (down: PointerEvent): Drag => {
    const anchor = timeOf(down);
    return {
      move: (event) => view.markRange(anchor, timeOf(event)),
      end: () => view.showStatistics(),
      click: (event) => click(event, false),
    };
  };
  const pan = (down: PointerEvent): Drag => {
    let last = down;
    return {
      move(event) {
        viewport.pan(last.clientX - event.clientX, false);
        scroller.scrollTop += last.clientY - event.clientY;
        last = event;
      },
      click: (event) => click(event, true),
    };
  };
  draggable(canvas, (down) => (down.shiftKey ? measure(down) : pan(down)));
  draggable(ruler, measure);
  draggable(map, (down) => {
    const at = (event: MouseEvent) => (xOf(event) / viewport.width) * viewport.end;
    const { from, to } = viewport;
    const slack = (4 / viewport.width) * viewport.end;
    const holdsWindow =
      to - from < viewport.end && from - slack <= at(down) && at(down) <= to + slack;
    return {
      move(event) {
        const [a, b] = [at(down), at(event)];
        if (holdsWindow) viewport.show(from + b - a, to + b - a, false);
        else viewport.show(Math.min(a, b), Math.max(a, b), false);
      },
      click: () => viewport.show(at(down) - (to - from) / 2, at(down) + (to - from) / 2),
    };
  });

  for (const element of [canvas, ruler]) {
    const onWheel = (event: WheelEvent) => {
      zoomByWheel(viewport, event, xOf(event));
      view.hover();
    };
    element.addEventListener("wheel", onWheel, { passive: false });
  }
  canvas.addEventListener("pointermove", (event) => {
    pointerX = xOf(event);
    view.hover(event.buttons ? undefined : event);
  });
  canvas.addEventListener("pointerleave", () => {
    pointerX = undefined;
    view.hover();
  });

  const keys: Keys = [
    ...viewportKeys(viewport, () => pointerX),
    [["arrowup"], () => (scroller.scrollTop -= 60)],
    [["arrowdown"], () => (scroller.scrollTop += 60)],
    [["f"], () => view.frameSelection()],
    [[","], () => view.step(-1)],
    [["."], () => view.step(1)],
    [["/"], () => view.search.box.select()],
    [["escape"], () => view.clear()],
  ];
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
    const scrollsPanel =
      view.panel.contains(event.target as Node) && /^(Arrow|Home)/.test(event.key);
    if (!isTyping && !scrollsPanel && view.element.isConnected) press(keys, event);
  });
}
