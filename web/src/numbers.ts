export const clamp = (value: number, low: number, high: number) =>
  Math.min(high, Math.max(low, value));

export const sum = <T>(items: readonly T[], of: (item: T) => number | null) =>
  items.reduce((total, item) => total + (of(item) ?? 0), 0);

/** Unknown if there are items, and all of them are. */
export const knownSum = <T>(items: readonly T[], of: (item: T) => number | null) =>
  items.length > 0 && items.every((item) => of(item) === null) ? null : sum(items, of);

export const most = <T>(items: readonly T[], of: (item: T) => number | null) =>
  items.reduce((highest, item) => Math.max(highest, of(item) ?? 0), 0);

/** The first position in `sorted` whose value is at least `value`. */
export function firstFrom(sorted: ArrayLike<number>, value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Each value raised to the greatest so far, which can be searched although slices overlap. */
export function runningMax(values: ArrayLike<number>): Float64Array {
  const highest = Float64Array.from(values);
  for (let i = 1; i < highest.length; i++) highest[i] = Math.max(highest[i], highest[i - 1]);
  return highest;
}

/** The least of 1, 2, 5, 10, 20… that is at least `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function groupBy<T, K>(items: readonly T[], key: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return groups;
}
