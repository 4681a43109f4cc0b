// The taxon-by-sample table. It draws one page at a time, which keeps a large run quick.

const PAGE_ROWS = 30;
const PAGE_COLUMNS = 15;
const PRINTED_COLUMNS = 9;
const NAME_REM = 14; // the width of the first column
const SHEET_REM = 55; // what an A4 sheet holds between its margins
const BY_NAME = "name";
const BY_TOTAL = "total";

class Pages {
  constructor(place, noun, size, redraw) {
    Object.assign(this, { noun, size, first: 0 });
    [this.previous, this.next, this.label] = place.children;
    const turn = (step) => () => {
      this.first += step;
      redraw();
    };
    this.previous.onclick = turn(-size);
    this.next.onclick = turn(size);
  }

  current(items) {
    if (this.first >= items.length) this.first = 0;
    const last = Math.min(this.first + this.size, items.length);
    this.label.textContent = `${this.noun}: ${last ? `${this.first + 1}\u2013${last} of ${count(items.length)}` : "none"}`;
    this.previous.disabled = !this.first;
    this.next.disabled = last === items.length;
    this.label.parentNode.hidden = last > 0 && items.length <= this.size;
    return items.slice(this.first, last);
  }
}

class Matrix {
  constructor({ samples, statuses, rows }) {
    this.samples = samples.map((sample, column) => ({ ...sample, column }));
    this.rows = rows.map((row) => {
      const cells = new Map();
      for (const [column, status, genomeShare, bound, readShare, massShare, reads, marks] of row.cells) {
        if (!cells.has(column)) cells.set(column, { status: statuses[status], genomeShare, bound, readShare, massShare, reads, marks });
      }
      const names = [row.relative ? "relative of" : "", row.name, row.common, row.taxid, ...Object.entries(row.members).flat(2)];
      return { ...row, cells, text: names.join(" ").toLowerCase() };
    });
    this.order = { by: BY_TOTAL, descending: true };
    byId("taxon-filter").oninput = byId("sample-filter").oninput = () => this.select();
    byId("measure").onchange = byId("with-rejected").onchange = () => this.select();
    this.rowPages = new Pages(byId("taxon-pages"), "Taxa", PAGE_ROWS, () => this.draw());
    this.columnPages = new Pages(byId("sample-pages"), "Samples", PAGE_COLUMNS, () => this.draw());
    window.addEventListener("beforeprint", () => this.#drawForPaper());
    // After Back, the browser refills the boxes late, and without an input event.
    window.addEventListener("pageshow", (event) => event.persisted || setTimeout(() => this.select()));
    this.select();
  }

  // Apply the filters and the order.
  select() {
    const [taxonText, sampleText] = ["taxon-filter", "sample-filter"].map((id) => byId(id).value.trim().toLowerCase());
    this.withRejected = byId("with-rejected").checked;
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
        wanted ||= this.#isShown(cell);
      }
      if (wanted) keyed.push({ row, total, key: by === BY_TOTAL ? total : this.#value(row.cells.get(by)) });
    }
    const byName = new Intl.Collator("en").compare;
    const compare = by === BY_NAME ? (a, b) => byName(a.row.name, b.row.name) : (a, b) => a.key - b.key;
    keyed.sort((a, b) => (descending ? -1 : 1) * compare(a, b) || b.total - a.total);
    this.selected = keyed.map(({ row }) => row);
    this.rowPages.first = 0;
    this.draw();
  }

  draw() {
    const table = this.#table(this.rowPages.current(this.selected), this.columnPages.current(this.columns), true);
    byId("matrix").replaceChildren(table);
  }

  // Paper does not scroll, so the samples go in blocks.
  #drawForPaper() {
    const blocks = [element("p", { className: "note" }, byId("measure").selectedOptions[0].text)];
    const filters = ["taxon-filter", "sample-filter"].map((id) => byId(id).value.trim()).filter(Boolean);
    if (filters.length) blocks[0].append(`; filtered by \u201c${filters.join("\u201d and \u201c")}\u201d`);
    const fitting = Math.floor((SHEET_REM - NAME_REM) / this.#columnRem(this.selected, this.columns));
    const width = Math.ceil(this.columns.length / Math.ceil(this.columns.length / Math.min(fitting, PRINTED_COLUMNS)));
    for (let at = 0; at < this.columns.length; at += width) {
      const columns = this.columns.slice(at, at + width);
      const rows = this.selected.filter((row) => columns.some(({ column }) => this.#isShown(row.cells.get(column))));
      blocks.push(this.#table(rows, columns, false));
    }
    byId("printed-matrix").replaceChildren(...blocks);
  }

  // A rejected target has a bound, and always shows.
  #isShown(cell) {
    return Boolean(cell) && (this.withRejected || cell.status !== "rejected" || cell.bound !== null);
  }

  #value(cell) {
    return cell && isFound(cell) ? (cell[this.measure] ?? 0) : 0;
  }

  // Wide enough for the longest cell.
  #columnRem(rows, columns) {
    let longest = 0;
    for (const row of rows) {
      for (const { column } of columns) longest = Math.max(longest, this.#content(row.cells.get(column)).length);
    }
    return Math.max(3.85, 0.9 + 0.5 * longest);
  }

  #table(rows, columns, sortable) {
    // Chromium repeats a table's head on every sheet, but not the buttons in it.
    const heading = (text, by) => (sortable ? this.#heading(text, by) : element("th", { scope: "col" }, element("span", {}, text)));
    const headings = columns.map(({ name, blank, column }) => heading(blank ? `${name} (blank)` : name, column));
    const body = rows.map((row) =>
      element("tr", {}, taxonCell(row), ...columns.map(({ column }) => this.#cell(row.cells.get(column)))),
    );
    const head = element("thead", {}, element("tr", {}, heading("Taxon", BY_NAME), ...headings));
    const table = element("table", { className: "matrix" }, head, element("tbody", {}, ...body));
    const longest = Math.max(...columns.flatMap(({ name }) => name.split(" ")).map((word) => word.length));
    table.classList.toggle("upright", longest > 8 && longest * columns.length > (sortable ? 90 : 62));
    table.style.minWidth = `${NAME_REM + this.#columnRem(rows, columns) * columns.length}rem`;
    table.style.maxWidth = `${NAME_REM + 9 * columns.length}rem`;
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
    if (!this.#isShown(cell)) return made;
    made.className = cell.status + (/[UBC]/.test(cell.marks) ? " marked" : "");
    made.textContent = this.#content(cell);
    const share = this.measure === "reads" ? cell.readShare : cell[this.measure];
    if (share && ["present", "ambiguous"].includes(cell.status)) {
      made.style.background = `rgba(47, 116, 173, ${(0.05 + 0.35 * Math.sqrt(share)).toFixed(2)})`;
    }
    return made;
  }

  #content(cell) {
    return this.#isShown(cell) ? `${this.#text(cell)} ${cell.marks}`.trim() : "";
  }

  #text(cell) {
    if (!isFound(cell)) {
      const doubt = cell.status === "not_excluded" ? "?" : "";
      if (this.measure === "genomeShare" && cell.bound !== null) return `<${points(cell.bound, Math.ceil)}${doubt}`;
      return doubt || (cell.status === "rejected" ? "rej." : "n.d.");
    }
    const value = cell[this.measure];
    if (value === null) return cell.status === "relative" ? "rel." : cell.status === "ambiguous" ? "found?" : "found";
    const text = this.measure === "reads" ? count(value) : value && value < 1e-6 ? (100 * value).toExponential(0) : points(value);
    return text + (cell.status === "ambiguous" ? "?" : "");
  }
}

const isFound = (cell) => ["present", "ambiguous", "relative"].includes(cell.status);

function taxonCell({ name, common, rank, relative, taxid, members }) {
  const italic = ["species", "genus", "subgenus"].includes(rank);
  const parts = [relative ? "Relative of " : "", element(italic ? "i" : "span", {}, relative && taxid === 1 ? "no known taxon" : name)];
  if (common) parts.push(element("span", { className: "common" }, ` (${common})`));
  const species = Object.values(members).map(([name, common]) => common || name);
  if (species.length) parts.push(element("span", { className: "common" }, ` (${species.slice(0, 4).join(", ")}${species.length > 4 ? ", \u2026" : ""})`));
  return element("th", { scope: "row", title: `taxid ${taxid}` }, ...parts);
}

document.addEventListener("DOMContentLoaded", () => (window.taxonMatrix = new Matrix(pageData())));
