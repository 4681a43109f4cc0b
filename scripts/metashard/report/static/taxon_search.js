// Finding a taxon by its name, a higher taxon's or a label's word, and listing the samples that have it.

const FOUND = ["present", "ambiguous", "relative"];
const isFound = (cell) => FOUND.includes(cell.status);

// As ingredients.py folds a word.
function fold(text) {
  const letters = text.toLowerCase().replaceAll("\u0153", "oe").replaceAll("\u00df", "ss").normalize("NFKD");
  return (letters.replace(/\p{M}/gu, "").replace(/([aou])e(?!i)/g, "$1").match(/[\p{L}\p{N}]+/gu) ?? []).join(" ");
}

class TaxonSearch {
  // `fillers` are words that name no taxon, such as meat in "horse meat" and "Pferdefleisch".
  constructor(rows, fillers) {
    this.fillers = new RegExp(`\\b(${fillers.join("|")})\\b|(${fillers.filter((word) => word.length > 3).join("|")})\\b`, "g");
    this.entries = rows.map((row) => {
      const names = [fold(row.name), ...row.words];
      return { row, names: new Set(names), text: [row.relative ? "relative of" : "", ...names].join("|") };
    });
  }

  // A whole name wins over a part of one: horse is not horse mackerel.
  rowsFor(typed) {
    const text = fold(typed);
    if (!text) return this.entries.map(({ row }) => row);
    const bare = fold(text.replace(this.fillers, ""));
    const named = [text, bare, bare.replace(/[ens]$/, ""), bare.replace(/e[nrs]$/, "")].filter(Boolean);
    const tests = [...named.map((name) => (entry) => entry.names.has(name)), (entry) => entry.text.includes(text)];
    return (tests.map((test) => this.entries.filter(test)).find((entries) => entries.length) ?? []).map(({ row }) => row);
  }
}

function taxonName({ name, common, rank, relative }) {
  const italic = ["species", "genus", "subgenus"].includes(rank);
  const parts = [relative ? "Relative of " : "", element(italic ? "i" : "span", {}, name)];
  return common ? [...parts, element("span", { className: "common" }, ` (${common})`)] : parts;
}

// Why a sample that has no finding of the row's taxon does not say that it lacks it. Empty if it does say so.
function whyNoAnswer(row, sample) {
  const holdsOne = (taxids) => row.species.some((taxid) => taxids.has(taxid));
  if (!sample.valid && sample.role !== "blank") return "not valid";
  if (holdsOne(sample.untested)) return "not tested";
  if (row.cells.get(sample.column)?.status === "not_excluded" || holdsOne(sample.doubtful)) return "not excluded";
  return sample.shallow ? "too few reads" : "";
}

// One statement for a taxon: every sample that has it, the largest share first, and every sample without an answer.
function holdersOf(row, samples, failed, describe) {
  const cellOf = (sample) => row.cells.get(sample.column);
  const has = (sample) => Boolean(cellOf(sample)) && isFound(cellOf(sample));
  const links = (some, after) => some.flatMap((sample, at) => [at ? ", " : " ", element("a", { href: sample.link }, sample.name), ...after(sample)]);
  const found = samples.filter(has).sort((a, b) => cellOf(b).dnaShare - cellOf(a).dnaShare);
  const open = [
    ...samples.filter((sample) => !has(sample)).map((sample) => ({ ...sample, why: whyNoAnswer(row, sample) })),
    ...failed.map((sample) => ({ ...sample, why: "not analysed" })),
  ].filter(({ why }) => why);
  const total = count(samples.length + failed.length);
  const parts = [element("b", {}, ...taxonName(row), ` is in ${found.length} of ${total} samples${found.length ? ":" : ""}`)];
  parts.push(...links(found, (sample) => [...sampleMarks(sample), ` (${describe(cellOf(sample), sample)})`]), ".");
  if (open.length) parts.push(" ", element("b", {}, `No answer for ${open.length}:`), ...links(open, ({ why }) => [` (${why})`]), ".");
  return element("li", {}, ...parts);
}

function sampleMarks({ role, valid }) {
  const marks = [[role !== "sample", "badge", role], [!valid, "badge alert", "not valid"]];
  return marks.flatMap(([holds, className, text]) => (holds ? [" ", element("span", { className }, text)] : []));
}
