// Light or dark: the system's choice until the user makes one.

const KEY = "clscope-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const INKS = ["surface", "band", "line", "grid", "text", "muted", "accent", "level"] as const;

/** The style sheet's colours, for drawing on a canvas. */
export const ink = {} as Record<(typeof INKS)[number], string>;
export const themeListeners = new Set<() => void>();

function apply(theme: string) {
  document.documentElement.dataset.theme = theme;
  const style = getComputedStyle(document.documentElement);
  for (const name of INKS) ink[name] = style.getPropertyValue(`--${name}`);
  for (const listener of themeListeners) listener();
}

/** Some browsers keep no storage for a file, and throw. */
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function startTheme() {
  const follow = () =>
    apply(withStorage((storage) => storage.getItem(KEY)) ?? (system.matches ? "dark" : "light"));
  system.addEventListener("change", follow);
  follow();
}

export function toggleTheme() {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(KEY, theme));
  apply(theme);
}
