// Figures as the text summary writes them.

const UNKNOWN = "?";
const TIME_UNITS = ["ns", "µs", "ms", "s"];

function scaled(value: number | null, step: number, units: string[]): string {
  if (value === null) return UNKNOWN;
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  const size = Math.abs(value);
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

export const duration = (ns: number | null) => scaled(ns, 1000, TIME_UNITS);
export const bytes = (size: number | null) => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const bandwidth = (perSecond: number | null) =>
  scaled(perSecond, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);

export const count = (number: number | null) => number?.toLocaleString("en-US") ?? UNKNOWN;

export const counted = (number: number, one: string, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

export function share(part: number | null, whole: number): string {
  if (part === null) return UNKNOWN;
  const percent = (100 * part) / Math.max(1, whole);
  return part === 0
    ? "0%"
    : percent < 0.05
      ? "<0.1%"
      : `${percent.toFixed(percent < 9.95 ? 1 : 0)}%`;
}

/** A part of 1. */
export const percent = (part: number | null) => share(part === null ? null : part * 1e6, 1e6);

/** As occupancy is given. */
export const wholePercent = (part: number | null) =>
  part === null ? UNKNOWN : `${Math.round(100 * part)}%`;

/** Three significant digits, with the prefix of a power of 1,000 before `unit`. */
export function metric(value: number, unit = ""): string {
  const least = /^[JW]/.test(unit) && value ? -2 : 0;
  const power = Math.min(5, Math.max(least, Math.floor(Math.log10(Math.abs(value) / 0.9995) / 3)));
  const prefix = ["µ", "m", "", "k", "M", "G", "T", "P"][power + 2];
  return `${Number((value / 1000 ** power).toPrecision(3))} ${prefix}${unit}`.trim();
}

/** A time with every digit down to `precision`, in the unit that suits `size`. */
export function moment(ns: number, precision = 1, size = ns): string {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.abs(size))) / 3));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(precision)));
  const digits = (ns / 1000 ** unit).toFixed(decimals);
  return `${digits.replace(/(?<=\.(\d{3})+)(?=\d)/g, "\u202f")} ${TIME_UNITS[unit]}`;
}

/** `host_to_device` as "Host to device". */
export const words = (key: string) => key.charAt(0).toUpperCase() + key.slice(1).replace(/_/g, " ");

/** Stands before a figure that covers only the `timed` of so many commands. */
export const atLeast = (timed: number, commands: number) =>
  timed > 0 && timed < commands ? "≥ " : "";
