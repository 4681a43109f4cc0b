// Numbers as wording.py writes them, and elements that hold text as text.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

const byId = (id) => document.getElementById(id);
const pageData = () => JSON.parse(byId("data").textContent);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = (number) => GROUPED.format(number);
const figure = (number) => (number >= 100 ? count(number) : THREE_DIGITS.format(number));

function bases(number) {
  const [size, unit] = [[1e9, "Gb"], [1e6, "Mb"], [1e3, "kb"]].find(([size]) => number >= size) ?? [1, "bases"];
  return `${figure(number / size)}\u00a0${unit}`;
}

function points(share, rounded = Math.round) {
  if (share <= 0) return "0";
  if (share >= 0.9995 && share < 1 && rounded === Math.round) return ">99.9";
  const decimals = clamp(1 - Math.floor(Math.log10(100 * share)), 1, 4);
  return (rounded(Number((share * 10 ** (decimals + 2)).toFixed(6))) / 10 ** decimals).toFixed(decimals);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
