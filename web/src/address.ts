// The address after `#`: a route, such as `kernels/2`, and the state of its view as parameters.
// Reload, Back, Forward and a shared link all restore a view from it.

/** Browsers refuse more than about ten changes of the address in a second. */
const PAUSE_MS = 120;

let [route, values] = ["", new URLSearchParams()];
let [isPausing, isUnsaved] = [false, false];

const hash = () => `#${route}${values.toString() && "?"}${values.toString()}`;

function setUnsaved(value: boolean) {
  isUnsaved = value;
  document.documentElement.setAttribute("aria-busy", `${value}`);
}

function save() {
  if (isUnsaved) history.replaceState(null, "", hash());
  setUnsaved(false);
}

function saveSoon() {
  if (isPausing || !isUnsaved) return;
  save();
  isPausing = true;
  setTimeout(() => {
    isPausing = false;
    saveSoon();
  }, PAUSE_MS);
}

export const address = {
  /** Takes in what the browser's address says, and gives its route. */
  read(): string {
    const [path, ...query] = location.hash.slice(1).split("?");
    [route, values] = [path, new URLSearchParams(query.join("?"))];
    setUnsaved(false);
    return route;
  },

  get: (key: string) => values.get(key) ?? "",

  /** Changes the present entry of the history. An empty value removes its key. */
  set(changes: Record<string, string>) {
    const before = hash();
    for (const [key, value] of Object.entries(changes)) {
      if (value) values.set(key, value);
      else values.delete(key);
    }
    if (hash() !== before) setUnsaved(true);
    saveSoon();
  },

  /** Adds an entry to the history. */
  push(next: string) {
    save();
    history.pushState(null, "", `#${next}`);
  },

  /** Must come before the browser leaves the present entry by itself. */
  save,
};
