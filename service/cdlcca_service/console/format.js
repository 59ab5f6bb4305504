// Numbers, times and lists, as they are shown.

const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const count = formatter({});
export const number = formatter({ maximumFractionDigits: 4 });
export const figure = formatter({ minimumFractionDigits: 3, maximumFractionDigits: 3 });
export const percent = formatter({ style: "percent" });
export const share = formatter({ style: "percent", maximumSignificantDigits: 3 });
export const gain = formatter({ style: "percent", signDisplay: "exceptZero" });

export const interval = ({ low, high }) => `${gain(low)} to ${gain(high)}`;

export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const listed = (words) => new Intl.ListFormat("en-GB").format(words);

export const moment = (iso) =>
  new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
