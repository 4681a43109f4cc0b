// Draws a stretch of a genome on a canvas.

const INK = "#1b2530";
const MUTED = "#566270";
const TONES = { present: "#2f74ad", ambiguous: "#c98a12", relative: "#c98a12" };
const AXIS_WIDTH = 62;
const RIGHT_MARGIN = 6;

function roundUp(value, steps = [1, 1.5, 2, 3, 4, 5, 6, 8]) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * (steps.find((step) => step * power >= value * (1 - 1e-6)) ?? 10);
}

// As in charts.py: twice the depth at which the typical read lies, so that a satellite does not flatten the rest.
function ceiling(bins, fullScale) {
  const depths = Float64Array.from(bins, (bin) => bin.depth).sort();
  const highest = depths.at(-1);
  if (!highest) return 1;
  let remaining = depths.reduce((sum, depth) => sum + depth) / 2;
  const typical = depths.find((depth) => (remaining -= depth) <= 0);
  return roundUp(fullScale ? highest : Math.min(highest, 2 * typical));
}

class DepthPlot {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
  }

  get span() {
    return Math.max(this.canvas.clientWidth - AXIS_WIDTH - RIGHT_MARGIN, 1);
  }

  // Where the pointer is, from 0 at the plot's left edge to 1 at its right.
  fraction(event) {
    return (event.clientX - this.canvas.getBoundingClientRect().left - AXIS_WIDTH) / this.span;
  }

  drawOverview(genome, view, status) {
    this.#begin(0, genome.length);
    const { bins } = genome.binsIn(0, genome.length, this.span / 1.5);
    const bottom = this.height - 6;
    this.#fill("#f4f6f8", 0, genome.length, 2, bottom);
    this.#bars(bins, ceiling(bins, false), 4, bottom, status);
    this.#label("genome", AXIS_WIDTH - 6, this.height / 2, "right");
    const left = this.#x(view.from);
    const box = [left - 3, 1.5, this.#x(view.to) - left + 6, bottom + 1]; // clear of a peak at either end
    this.pen.strokeStyle = INK;
    this.pen.lineWidth = 1.5;
    this.pen.strokeRect(...box);
  }

  drawView(genome, view, bins, status) {
    this.#begin(view.from, view.to);
    const [top, bottom] = [16, this.height - 44];
    const most = ceiling(bins, view.fullScale);
    const contigs = genome.contigsIn(view.from, view.to);
    for (const part of [0, 0.5, 1]) {
      const y = Math.round(bottom - part * (bottom - top));
      this.#fill(part ? "#e3e7eb" : MUTED, view.from, view.to, y, y + 1);
      this.#label(`${figure(part * most)}\u00d7`, AXIS_WIDTH - 6, y, "right");
    }
    this.#bars(bins, most, top, bottom, status);
    this.#ruler(contigs, bottom);
    this.#contigs(contigs, bottom + 22);
  }

  #begin(from, to) {
    const ratio = Math.max(window.devicePixelRatio, 2); // sharp on paper too
    this.height = this.canvas.clientHeight;
    const size = [this.canvas.clientWidth, this.height].map((pixels) => Math.round(pixels * ratio));
    if (this.canvas.width !== size[0] || this.canvas.height !== size[1]) [this.canvas.width, this.canvas.height] = size;
    this.pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.pen.clearRect(0, 0, ...size);
    this.pen.font = `11px ${getComputedStyle(this.canvas).fontFamily}`;
    this.pen.textBaseline = "middle";
    Object.assign(this, { from, to, pixelsPerBase: this.span / (to - from) });
  }

  #x(position) {
    return AXIS_WIDTH + (clamp(position, this.from, this.to) - this.from) * this.pixelsPerBase;
  }

  #fill(colour, start, end, top, bottom, narrowest = 0) {
    const [left, right] = [start, end].map((position) => Math.round(2 * this.#x(position)) / 2);
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, top, Math.max(right - left, narrowest), bottom - top);
  }

  #label(text, x, y, align, colour = MUTED) {
    this.pen.fillStyle = colour;
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }

  #bars(bins, most, top, bottom, status) {
    for (const { start, end, depth } of bins) {
      if (!depth) continue;
      const height = clamp((depth / most) * (bottom - top), 0.5, bottom - top);
      this.#fill(TONES[status] ?? "#76818d", start, end, bottom - height, bottom, 2);
      if (depth > most * 1.001) this.#fill(INK, start, end, top - 2, top + 4, 2);
    }
  }

  // In the contig's own coordinates where one contig fills most of the view, else in the genome's.
  #ruler(contigs, y) {
    const length = this.to - this.from;
    const main = contigs.find(({ start, end }) => Math.min(end, this.to) - Math.max(start, this.from) > length / 2);
    const shift = main ? main.offset - main.start : 0;
    const step = Math.max(roundUp(110 / this.pixelsPerBase, [1, 2, 5]), 1);
    const [first, last] = main ? [Math.max(main.start, this.from), Math.min(main.end, this.to)] : [this.from, this.to];
    const [size, unit] = step >= 1e6 ? [1e6, " Mb"] : step >= 1e3 ? [1e3, " kb"] : [1, ""];
    for (let tick = Math.ceil((first + shift) / step) * step; tick - shift <= last; tick += step) {
      this.#fill(MUTED, tick - shift, tick - shift, y, y + 4, 1);
      const x = this.#x(tick - shift);
      if (x < AXIS_WIDTH + this.span - 30) this.#label(count(tick / size) + unit, x, y + 12, "center");
    }
  }

  #contigs(contigs, y) {
    this.#label("contigs", AXIS_WIDTH - 6, y + 10, "right");
    this.#fill("#b4bdc7", this.from, this.to, y + 7, y + 13); // shows where contigs are too short to draw
    for (const { name, start, end } of contigs) {
      const [left, right] = [this.#x(start), this.#x(end)];
      if (right - left < 3) continue;
      this.#fill("#fff", start, end, y, y + 20);
      this.pen.fillStyle = "#dfe4e9";
      this.pen.fillRect(left + 0.5, y, right - left - 1, 20);
      if (right - left > 24 && this.pen.measureText(name).width < right - left - 6) {
        this.#label(name, (left + right) / 2, y + 10.5, "center", INK);
      }
    }
  }
}
