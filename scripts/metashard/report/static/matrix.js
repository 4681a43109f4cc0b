// The taxon-by-sample table. It draws one page at a time, of as many samples as fit, so nothing is scrolled out of sight.

const PAGE_ROWS = 30;
const PAGE_COLUMNS = 15;
const PRINTED_COLUMNS = 9;
const LISTED_TAXA = 10; // a search that finds more is too vague to list samples for
const NAME_REM = 14; // the width of the first column, where there is room
const SHEET_REM = 55; // what an A4 sheet holds between its margins
const SWIPE_PIXELS = 40;
const BY_NAME = "name";
const BY_TOTAL = "total";
const CONTROLS = { "taxon-filter": "value", "sample-filter": "value", measure: "value", "with-rejected": "checked" };

class Pages {
  constructor(place, noun, redraw) {
    Object.assign(this, { noun, first: 0 });
    [this.previous, this.next, this.label] = place.children;
    const turn = (direction) => () => {
      this.first = Math.max(this.first + direction * this.size, 0);
      redraw();
    };
    this.previous.onclick = turn(-1);
    this.next.onclick = turn(1);
  }

  current(items, size) {
    this.size = size;
    if (this.first >= items.length || items.length <= size) this.first = 0;
    const last = Math.min(this.first + size, items.length);
    this.label.textContent = `${this.noun}: ${last ? `${this.first + 1}\u2013${last} of ${count(items.length)}` : "none"}`;
    this.previous.disabled = !this.first;
    this.next.disabled = last === items.length;
    this.label.parentNode.hidden = last > 0 && items.length <= size;
    return items.slice(this.first, last);
  }
}

class Matrix {
  constructor({ samples, failed, statuses, rows, fillers }) {
    this.failed = failed;
    this.samples = samples.map((sample, column) => ({ ...sample, column, untested: new Set(sample.untested), doubtful: new Set(sample.doubtful) }));
    this.search = new TaxonSearch(rows.map((row) => ({ ...row, cells: cellsOf(row, statuses) })), fillers);
    this.order = { by: BY_TOTAL, descending: true };
    this.rowPages = new Pages(byId("taxon-pages"), "Taxa", () => this.draw());
    this.columnPages = new Pages(byId("sample-pages"), "Samples", () => this.draw());
    for (const id of Object.keys(CONTROLS)) byId(id).oninput = byId(id).onchange = () => this.#follow(id);
    onSwipe(byId("matrix"), (isLeft) => this.columnPages[isLeft ? "next" : "previous"].click());
    window.addEventListener("beforeprint", () => this.#drawForPaper());
    window.addEventListener("resize", () => this.draw());
    window.addEventListener("hashchange", () => this.#remember());
    this.#recall(history.state);
  }

  // Apply the filters and the order.
  select(firstRow = 0) {
    const [taxonText, sampleText] = ["taxon-filter", "sample-filter"].map((id) => byId(id).value.trim());
    this.applied = controls();
    this.withRejected = byId("with-rejected").checked;
    this.measure = byId("measure").value;
    const isWanted = ({ name }) => name.toLowerCase().includes(sampleText.toLowerCase());
    this.columns = this.samples.filter(isWanted);
    const visible = new Set(this.columns.map((sample) => sample.column));
    const { by, descending } = this.order;
    const keyed = [];
    for (const row of this.search.rowsFor(taxonText)) {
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
    this.rowPages.first = firstRow;
    this.#listHolders(taxonText, this.failed.filter(isWanted));
    this.draw();
  }

  draw() {
    const rows = this.rowPages.current(this.selected, PAGE_ROWS);
    const room = byId("matrix").clientWidth / parseFloat(getComputedStyle(document.documentElement).fontSize);
    if (!room) return; // the page is being printed
    const nameRem = Math.min(NAME_REM, 0.4 * room);
    const fitting = clamp(Math.floor((room - nameRem) / this.#columnRem(rows, this.columns)), 1, PAGE_COLUMNS);
    byId("matrix").replaceChildren(this.#table(rows, this.columnPages.current(this.columns, fitting), nameRem, room, true));
    this.#remember();
  }

  // A box also reports a change when it loses the focus, and a redraw then would swallow the click that caused it.
  #follow(id) {
    if (controls()[id] !== this.applied[id]) this.select();
  }

  // Back from a sample's page then finds the table as it was left.
  #remember() {
    const state = { controls: controls(), order: this.order, row: this.rowPages.first, column: this.columnPages.first };
    if (JSON.stringify(state) !== JSON.stringify(history.state)) history.replaceState(state, "");
  }

  #recall(state) {
    for (const [id, value] of Object.entries(state?.controls ?? {})) byId(id)[CONTROLS[id]] = value;
    this.order = state?.order ?? this.order;
    this.columnPages.first = state?.column ?? 0;
    this.select(state?.row);
  }

  #listHolders(typed, failed) {
    const describe = (cell, sample) => {
      const unit = this.measure === "reads" ? "reads" : `% of ${this.#markerUnit(cell) || { ...UNITS, ...sample.units }[this.measure]}`;
      const value = cell[this.measure] === null ? "found" : `${this.#text(cell, sample).replace("?", "")}\u00a0${unit}`;
      const doubt = cell.status === "ambiguous" ? ["ambiguous"] : [];
      return [value, ...doubt, ...[...cell.marks].map((mark) => MARKS[mark])].join("; ");
    };
    const rows = typed && this.selected.length <= LISTED_TAXA ? this.selected : [];
    const items = rows.map((row) => holdersOf(row, this.columns, failed, describe));
    if (typed && !this.selected.length) items.push(element("li", {}, "No sample has a finding of this name. That does not show that it is absent."));
    byId("holders").replaceChildren(...items);
  }

  // Paper has no pages to turn, so the samples go in blocks.
  #drawForPaper() {
    const blocks = [element("p", { className: "note" }, byId("measure").selectedOptions[0].text)];
    const filters = ["taxon-filter", "sample-filter"].map((id) => byId(id).value.trim()).filter(Boolean);
    if (filters.length) blocks[0].append(`; filtered by \u201c${filters.join("\u201d and \u201c")}\u201d`);
    const fitting = Math.floor((SHEET_REM - NAME_REM) / this.#columnRem(this.selected, this.columns));
    const width = Math.ceil(this.columns.length / Math.ceil(this.columns.length / Math.min(fitting, PRINTED_COLUMNS)));
    for (let at = 0; at < this.columns.length; at += width) {
      const columns = this.columns.slice(at, at + width);
      const rows = this.selected.filter((row) => columns.some(({ column }) => this.#isShown(row.cells.get(column))));
      blocks.push(this.#table(rows, columns, NAME_REM, SHEET_REM, false));
    }
    byId("printed-matrix").replaceChildren(...blocks);
  }

  // A rejected target has a bound, and always shows.
  #isShown(cell) {
    return Boolean(cell) && (this.withRejected || cell.status !== "rejected" || cell.bounds.genomeShare !== null);
  }

  #value(cell) {
    return cell && isFound(cell) ? (cell[this.measure] ?? 0) : 0;
  }

  // With several markers, a share is of its own marker's reads.
  #markerUnit(cell) {
    return this.measure === "genomeShare" && cell?.genomeShare ? cell.unit : "";
  }

  // Wide enough for the longest cell.
  #columnRem(rows, columns) {
    let longest = 0;
    for (const row of rows) {
      for (const sample of columns) longest = Math.max(longest, this.#content(row, sample).length);
    }
    return Math.max(3.85, 0.9 + 0.5 * longest);
  }

  #table(rows, columns, nameRem, room, isLive) {
    // Chromium repeats a table's head on every sheet, but not the buttons in it.
    const heading = (text, by) => (isLive ? this.#heading(text, by) : element("th", { scope: "col" }, element("span", {}, text)));
    const headings = columns.map(({ name, role, valid, column }) => {
      const remarks = [role !== "sample" && role, !valid && "not valid"].filter(Boolean).join(", ");
      return Object.assign(heading(remarks ? `${name} (${remarks})` : name, column), { className: valid ? "" : "marked" });
    });
    const body = rows.map((row) => element("tr", {}, this.#taxon(row, isLive), ...columns.map((sample) => this.#cell(row, sample))));
    const corner = heading("Taxon", BY_NAME);
    corner.style.width = `${nameRem}rem`;
    const table = element("table", { className: "matrix" }, element("thead", {}, element("tr", {}, corner, ...headings)), element("tbody", {}, ...body));
    const longest = Math.max(...headings.flatMap(({ textContent }) => textContent.split(" ")).map((word) => word.length));
    table.classList.toggle("upright", 0.6 + 0.55 * longest > Math.min(9, (room - nameRem) / columns.length));
    table.style.maxWidth = `${nameRem + 9 * columns.length}rem`;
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

  #taxon(row, isLive) {
    const onclick = () => {
      byId("taxon-filter").value = row.name;
      this.select();
      byId("taxa").scrollIntoView();
    };
    const name = isLive ? [element("button", { type: "button", onclick }, ...taxonName(row))] : taxonName(row);
    return element("th", { scope: "row", title: `taxid ${row.taxid}` }, ...name);
  }

  #cell(row, sample) {
    const cell = row.cells.get(sample.column);
    const made = element("td", {}, this.#content(row, sample));
    if (this.#markerUnit(cell)) made.append(element("small", {}, `of ${cell.unit}`));
    if (!this.#isShown(cell) || !sample.valid) return Object.assign(made, { className: "faint" });
    made.className = cell.status + (/[UBC]/.test(cell.marks) ? " marked" : "");
    const share = this.measure === "reads" ? cell.readShare : cell[this.measure];
    if (share && cell.status !== "relative" && isFound(cell)) {
      made.style.background = `rgba(47, 116, 173, ${(0.05 + 0.35 * Math.sqrt(share)).toFixed(2)})`;
    }
    return made;
  }

  #content(row, sample) {
    const cell = row.cells.get(sample.column);
    if (!sample.valid && !(cell && isFound(cell))) return "n.v.";
    return this.#isShown(cell) ? `${this.#text(cell, sample)} ${cell.marks}`.trim() : (NO_ANSWER[whyNoAnswer(row, sample)] ?? "\u2013");
  }

  #text(cell, sample) {
    if (!isFound(cell)) {
      const [doubt, bound] = [cell.status === "not_excluded" ? "?" : "", cell.bounds[this.measure] ?? null];
      return bound !== null ? `<${points(bound, Math.ceil)}${doubt}` : { not_excluded: "n.e.", rejected: "rej.", not_detected: "n.d." }[cell.status];
    }
    const [value, doubt] = [cell[this.measure], cell.status === "ambiguous" ? "?" : ""];
    if (value === null) return cell.status === "relative" ? "rel." : `found${doubt}`;
    if (this.measure === "reads") return count(value) + doubt;
    if (!sample.valid) return `~${Number((100 * value).toPrecision(1))}${doubt}`;
    return (value && value < 1e-6 ? (100 * value).toExponential(0) : points(value)) + doubt;
  }
}

const UNITS = { readShare: "all reads", massShare: "mass" };
const NO_ANSWER = { "not tested": "n.t.", "not excluded": "n.e." };
const MARKS = { U: "undeclared", B: "a blank could explain it", T: "trace", C: "carry-over could explain it" };
const controls = () => Object.fromEntries(Object.entries(CONTROLS).map(([id, property]) => [id, byId(id)[property]]));

function cellsOf(row, statuses) {
  const cells = new Map();
  for (const [column, status, genomeShare, dnaShare, readShare, massShare, genomeBound, dnaBound, reads, marks, unit] of row.cells) {
    const bounds = { genomeShare: genomeBound, dnaShare: dnaBound };
    cells.set(column, { status: statuses[status], genomeShare, dnaShare, readShare, massShare, bounds, reads, marks, unit });
  }
  return cells;
}

function onSwipe(place, swiped) {
  place.onpointerdown = (press) => {
    place.onpointerup = ({ clientX, pointerType }) => {
      if (pointerType === "touch" && Math.abs(clientX - press.clientX) > SWIPE_PIXELS) swiped(clientX < press.clientX);
    };
  };
}

document.addEventListener("DOMContentLoaded", () => (window.taxonMatrix = new Matrix(pageData())));
