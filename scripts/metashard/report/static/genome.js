// One genome's depth and contigs, as browser_data.py encodes them. Positions run over the contigs end to end.

class Genome {
  constructor(encoded, coding) {
    this.length = encoded.length;
    this.contigs = encoded.contigs.map(([name, start, length, offset]) => ({ name, start, end: start + length, offset }));
    this.unnamed = encoded.contigCount - this.contigs.length;
    this.levels = encoded.levels.map(([width, text]) => ({ width, depth: decodeDepth(text, coding) }));
    this.shortestView = Math.min(this.length, 16 * this.levels[0].width);
  }

  // The bins of the finest level that has at most `most` of them in the stretch.
  binsIn(from, to, most) {
    const { width, depth } = this.levels.find((level) => (to - from) / level.width <= most) ?? this.levels.at(-1);
    const bins = [];
    for (let at = Math.floor(from / width); at * width < to; at++) {
      bins.push({ start: at * width, end: Math.min((at + 1) * width, this.length), depth: depth[at] ?? 0 });
    }
    return { width, bins };
  }

  contigsIn(from, to) {
    let first = 0;
    for (let last = this.contigs.length; first < last; ) {
      const middle = (first + last) >> 1;
      if (this.contigs[middle].end <= from) first = middle + 1;
      else last = middle;
    }
    let end = first;
    while (end < this.contigs.length && this.contigs[end].start < to) end++;
    return this.contigs.slice(first, end);
  }

  // The contig that has most of the stretch, with the stretch in its own coordinates, which count from 1.
  locate(from, to) {
    const overlap = (contig) => Math.min(contig.end, to) - Math.max(contig.start, from);
    const touched = this.contigsIn(from, to);
    if (!touched.length) return null;
    const contig = touched.reduce((best, next) => (overlap(next) > overlap(best) ? next : best));
    const shift = contig.offset - contig.start;
    const PADDING = 64;
    return {
      name: contig.name,
      first: Math.max(contig.start, from) + shift + 1,
      last: Math.min(contig.end, to) + shift,
      alone: touched.length === 1 && overlap(contig) > to - from - PADDING,
    };
  }

  describe(from, to) {
    const place = this.locate(from, to);
    if (!place) return "short contigs, named in the bedGraph file";
    return `${place.name}:${count(place.first)}\u2013${count(place.last)}${place.alone ? "" : " and neighbours"}`;
  }

  // The stretch that "contig", "contig:position" or "contig:first-last" means.
  find(text) {
    const pieces = (name) => this.contigs.filter((contig) => contig.name === name);
    const whole = pieces(text);
    if (whole.length) return [whole[0].start, whole.at(-1).end];
    const match = /^(.+):(\d[\d,]*)(?:[-\u2013](\d[\d,]*))?$/.exec(text);
    if (!match) return null;
    const [first, last] = [match[2], match[3] ?? match[2]].map((number) => Number(number.replaceAll(",", "")));
    const contig = pieces(match[1]).find(({ start, end, offset }) => first <= offset + end - start && last > offset);
    if (!contig || last < first) return null;
    const shift = contig.start - contig.offset;
    return [Math.max(first - 1 + shift, contig.start), Math.min(last + shift, contig.end)];
  }
}

function decodeDepth(text, { one, perDoubling }) {
  const bytes = atob(text);
  const depth = new Float32Array(bytes.length / 2);
  for (let at = 0; at < depth.length; at++) {
    const code = bytes.charCodeAt(2 * at) | (bytes.charCodeAt(2 * at + 1) << 8);
    if (code) depth[at] = 2 ** ((code - one) / perDoubling);
  }
  return depth;
}
