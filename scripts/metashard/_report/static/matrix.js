// The taxon-by-sample table. It draws one page of rows at a time, which keeps a large run quick.

const CELLS_PER_PAGE = 2000;
const PRINTED_COLUMNS = 9;
const PRINTED_ROWS = 200;
const BY_NAME = "name";
const BY_TOTAL = "total";

class Matrix {
  constructor({ samples, statuses, rows }) {
    this.samples = samples.map((sample, column) => ({ ...sample, column }));
    this.rows = rows.map((row) => {
      const cells = new Map();
      for (const [column, status, genomeShare, bound, readShare, reads, marks] of row.cells) {
        if (!cells.has(column)) cells.set(column, { status: statuses[status], genomeShare, bound, readShare, reads, marks });
      }
      return { ...row, cells, text: `${row.relative ? "relative of " : ""}${row.name} ${row.common} ${row.taxid}`.toLowerCase() };
    });
    this.order = { by: BY_TOTAL, descending: true };
    byId("taxon-filter").oninput = byId("sample-filter").oninput = () => this.select();
    byId("measure").onchange = byId("with-absent").onchange = () => this.select();
    byId("previous").onclick = () => this.draw(this.first - this.pageRows);
    byId("next").onclick = () => this.draw(this.first + this.pageRows);
    window.addEventListener("beforeprint", () => this.#drawForPaper());
    this.select();
  }

  // Apply the filters and the order.
  select() {
    const [taxonText, sampleText] = ["taxon-filter", "sample-filter"].map((id) => byId(id).value.trim().toLowerCase());
    const withAbsent = byId("with-absent").checked;
    this.measure = byId("measure").value;
    this.columns = this.samples.filter((sample) => sample.name.toLowerCase().includes(sampleText));
    const visible = new Set(this.columns.map((sample) => sample.column));
    const { by, descending } = this.order;
    const keyed = [];
    for (const row of this.rows) {
      if (!row.text.includes(taxonText)) continue;
      let [total, wanted] = [0, false];
      for (const [column, cell] of row.cells) {
        if (!visible.has(column)) continue;
        total += this.#value(cell);
        wanted ||= withAbsent || isFound(cell);
      }
      if (wanted) keyed.push({ row, total, key: by === BY_TOTAL ? total : this.#value(row.cells.get(by)) });
    }
    const byName = new Intl.Collator("en").compare;
    const compare = by === BY_NAME ? (a, b) => byName(a.row.name, b.row.name) : (a, b) => a.key - b.key;
    keyed.sort((a, b) => (descending ? -1 : 1) * compare(a, b) || b.total - a.total);
    this.selected = keyed.map(({ row }) => row);
    this.pageRows = clamp(Math.floor(CELLS_PER_PAGE / this.columns.length), 10, 100);
    this.draw(0);
  }

  draw(first) {
    const all = this.selected.length;
    const last = Math.min(first + this.pageRows, all);
    this.first = first;
    byId("matrix").replaceChildren(this.#table(this.selected.slice(first, last), this.columns));
    byId("shown").textContent = all ? `Taxa ${first + 1}\u2013${last} of ${count(all)}` : "No taxon to show.";
    byId("previous").disabled = !first;
    byId("next").disabled = last === all;
    byId("previous").hidden = byId("next").hidden = all <= this.pageRows;
  }

  // Paper does not scroll, so the samples go in blocks.
  #drawForPaper() {
    const blocks = [element("p", { className: "note" }, byId("measure").selectedOptions[0].text)];
    const filters = ["taxon-filter", "sample-filter"].map((id) => byId(id).value.trim()).filter(Boolean);
    if (filters.length) blocks[0].append(`; filtered by \u201c${filters.join("\u201d and \u201c")}\u201d`);
    if (this.selected.length > PRINTED_ROWS) blocks[0].append(`; the first ${PRINTED_ROWS} of ${count(this.selected.length)} taxa`);
    const width = Math.ceil(this.columns.length / Math.ceil(this.columns.length / PRINTED_COLUMNS));
    for (let at = 0; at < this.columns.length; at += width) {
      const columns = this.columns.slice(at, at + width);
      const rows = this.selected.slice(0, PRINTED_ROWS).filter((row) => columns.some(({ column }) => row.cells.has(column)));
      blocks.push(this.#table(rows, columns));
    }
    byId("printed-matrix").replaceChildren(...blocks);
  }

  #value(cell) {
    return cell && isFound(cell) ? (cell[this.measure] ?? 0) : 0;
  }

  #table(rows, columns) {
    const headings = columns.map(({ name, blank, column }) => this.#heading(blank ? `${name} (blank)` : name, column));
    const body = rows.map((row) =>
      element("tr", {}, taxonCell(row), ...columns.map(({ column }) => this.#cell(row.cells.get(column)))),
    );
    const head = element("thead", {}, element("tr", {}, this.#heading("Taxon", BY_NAME), ...headings));
    const table = element("table", { className: "matrix" }, head, element("tbody", {}, ...body));
    table.style.minWidth = `${16 + 4.4 * columns.length}rem`;
    table.style.maxWidth = `${16 + 9 * columns.length}rem`;
    return table;
  }

  #heading(text, by) {
    const sorted = this.order.by === by;
    const onclick = () => {
      this.order = { by, descending: sorted ? !this.order.descending : by !== BY_NAME };
      this.select();
      byId("matrix").querySelector("[aria-sort] button").focus({ preventScroll: true });
    };
    const heading = element("th", { scope: "col" }, element("button", { type: "button", onclick }, text));
    if (sorted) heading.setAttribute("aria-sort", this.order.descending ? "descending" : "ascending");
    return heading;
  }

  #cell(cell) {
    const made = document.createElement("td");
    if (!cell) return made;
    made.className = cell.status + (cell.marks ? " marked" : "");
    made.textContent = `${this.#text(cell)} ${cell.marks}`.trim();
    const share = this.measure === "reads" ? cell.readShare : cell[this.measure];
    if (share && ["present", "ambiguous"].includes(cell.status)) {
      made.style.background = `rgba(47, 116, 173, ${(0.05 + 0.35 * Math.sqrt(share)).toFixed(2)})`;
    }
    return made;
  }

  #text(cell) {
    if (cell.status === "rejected") return "rej.";
    if (cell.status === "not_detected") {
      return this.measure === "genomeShare" && cell.bound !== null ? `<${points(cell.bound, Math.ceil)}` : "not det.";
    }
    const value = cell[this.measure];
    if (value === null) return cell.status === "relative" ? "rel." : cell.status === "ambiguous" ? "found?" : "found";
    return (this.measure === "reads" ? count(value) : points(value)) + (cell.status === "ambiguous" ? "?" : "");
  }
}

const isFound = (cell) => cell.status !== "rejected" && cell.status !== "not_detected";

function taxonCell({ name, common, rank, relative, taxid }) {
  const italic = ["species", "genus", "subgenus"].includes(rank);
  const parts = [relative ? "Relative of " : "", element(italic ? "i" : "span", {}, name)];
  if (common) parts.push(element("span", { className: "common" }, ` (${common})`));
  return element("th", { scope: "row", title: `taxid ${taxid}` }, ...parts);
}

document.addEventListener("DOMContentLoaded", () => (window.taxonMatrix = new Matrix(pageData())));
