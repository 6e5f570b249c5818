export const number = (value: number) => value.toLocaleString("en-US");

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${number(count)} ${count === 1 ? one : many}`;
}

/** `atLeast` is for what was interrupted, and so has no known end. */
export function duration(ms: number | null, atLeast = false): string {
  if (ms === null) return "unknown";
  if (atLeast) return `at least ${ms < 0.005 ? "0 ms" : duration(ms)}`;
  if (ms < 0.005) return "<0.01 ms";
  if (ms < 0.995) return `${ms.toFixed(2)} ms`;
  if (ms < 999.5) return `${ms.toFixed(0)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function bytes(size: number): string {
  if (size < 1000) return `${size} B`;
  return size < 999_950 ? `${(size / 1e3).toFixed(1)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

export function cost(usd: number): string {
  if (usd > 0 && usd < 0.0001) return "<$0.0001";
  // Or two sums of the same prices, added in another order, could round apart.
  const sum = Number(usd.toPrecision(10));
  return `$${sum.toFixed(sum >= 1 ? 2 : sum >= 0.01 ? 3 : 4)}`;
}

export function tokens(input: number | null, output: number | null): string {
  return `${number(input ?? 0)} → ${number(output ?? 0)} tok`;
}

const clock = new Intl.DateTimeFormat("en-GB", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const timeOfDay = (ms: number) => clock.format(ms);
export const dateAndTime = (ms: number) => (Number.isNaN(ms) ? "" : calendar.format(ms));
