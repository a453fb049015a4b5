
// Marks the spans that match some words, or a row of a table, and steps through them.
class Search {
  constructor(view) {
    this.view = view;
    this.spans = view.spans;
    this.turn = 0; // counts the searches, so that a slow one gives way to the next
  }

  // Takes a flag for each kind and a set of other spans, or nothing to end the search.
  mark(chosen, others) {
    let matches = 0;
    for (const lane of this.spans.lanes) {
      lane.found = chosen ? lane.all.ofKinds(chosen, others) : null;
      matches += lane.found?.ids.length;
    }
    $("matches").value = chosen ? counted(matches, "match") + (matches ? " · Enter for the next" : "") : "";
    this.view.redraw();
  }

  clear() {
    $("search").value = "";
    this.findText("");
  }

  findText(words) {
    words = words.trim().toLowerCase();
    const {kinds, frames} = this.spans, has = text => text?.toLowerCase().includes(words), inFrames = frames.map(has);
    const isStatus = /^-\d+$/.test(words), turn = ++this.turn;
    const chosen = kinds.map(kind => isStatus ? kind.code === +words :
      [kind.name, kind.function, kind.kernel, kind.site, kind.status, kind.class, kind.code && "errors"].some(text => text && has(text)) || kind.stack?.some(i => inFrames[i]));
    this.mark(words && chosen);
    if (/^(\w+[#:]\d+|0x[\da-f]{4,})$/.test(words)) this.pending = this.findName(words, chosen, turn);
  }

  // Looks for an object, a launch or a handle. Only the details have those.
  async findName(name, chosen, turn) {
    const {spans} = this, word = new RegExp(`\\b${name}\\b`, "i"), found = new Set();
    for (let block = 0; block * spans.blockSpans < spans.count && turn === this.turn; block++) {
      for (const [i, line] of (await spans.lines(block)).entries()) if (word.test(line)) found.add(block * spans.blockSpans + i);
    }
    if (turn === this.turn) this.mark(chosen, found);
  }

  // Takes a report.Find. A finding's headline may name another function than the one at its site, so conditions are dropped until some kind fits.
  findLike(find) {
    const fits = kind => Object.entries(find).every(([key, value]) => kind[key] === value);
    const {kinds} = this.spans;
    for (const key of ["status", "function"]) if (find.site && !kinds.some(fits)) delete find[key];
    this.turn++;
    $("search").value = "";
    this.mark(kinds.map(kind => fits(kind) && (!find.kernel || kind.class === "kernel" || kind.class === "failed")));
    this.view.select(-1);
    this.view.show(this.view.first, Infinity);
    $("lanes").focus({preventScroll: true});
    $("timeline").scrollIntoView({block: "nearest"});
    this.next(1);
  }

  // Goes to the match that starts next after the selection, or with -1 before it, and wraps around.
  async next(by) {
    await this.pending;
    const {view} = this, {start, lanes} = this.spans;
    for (const time of [start[view.selected] ?? view.from, -by * Infinity]) {
      const next = lanes.map(({found}) => found?.ids[by > 0 ? firstAbove(found.starts, time) : firstAbove(found.starts, time - 1) - 1])
        .filter(id => id !== undefined).sort((a, b) => by * (start[a] - start[b]));
      if (next.length) return view.reveal(next[0]);
    }
  }
}
