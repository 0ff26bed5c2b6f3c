// Numbers and times for people. Counts may be strings, as protobuf's JSON gives those of 64 bits.

export const ABSENT = "\u2013";

const thousands = new Intl.NumberFormat("en");

export const whole = (number = 0) => thousands.format(Number(number));
export const count = (number = 0, noun = "") => `${whole(number)} ${noun}${Number(number) === 1 ? "" : "s"}`;
export const fixed = (number) => (Number.isFinite(number) ? number.toFixed(3) : ABSENT);
export const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
export const rounded = (number, digits) => Number(number.toPrecision(digits));
export const signed = (number) => (Math.abs(number) < 1e-12 ? "0" : `${number > 0 ? "+" : ""}${rounded(number, 3)}`);
export const capital = (text) => text.replace(/^./, (first) => first.toUpperCase());
export const modelText = ({ name, version }) => (version ? `${name}:${version}` : name);
export const pValue = (p) => (p < 0.001 ? "p < 0.001" : `p = ${rounded(p, 2)}`);

// For a number in the user's unit, whose size may be any.
export function measured(number) {
  const size = Math.abs(number);
  if (size < 0.1) return String(rounded(number, 3));
  if (size >= 1e6) return number.toFixed(0);
  return size >= 1e4 ? number.toFixed(1) : fixed(number);
}

// "2031-05-17 09:30 UTC".
export const dateText = (timestamp) => timestamp && `${timestamp.slice(0, 10)} ${timestamp.slice(11, 16)} UTC`;

export function durationText(seconds) {
  if (seconds < 1) return "under a second";
  if (seconds < 100) return `${seconds.toFixed(0)} s`;
  return seconds < 6000 ? `${(seconds / 60).toFixed(0)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

// "a, b, c and 4 more".
export const listText = (items, most = 20) =>
  items.slice(0, most).join(", ") + (items.length > most ? ` and ${whole(items.length - most)} more` : "");
