
const NARROWEST = 50; // the fewest nanoseconds that the view can show

// Follows a pointer from when it is pressed until it is let go. If it has hardly moved, that is a click.
function onDrag(canvas, drag, click) {
  canvas.addEventListener("pointerdown", down => {
    if (down.button !== 0) return;
    let last = null;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = event => {
      if (!last && Math.hypot(event.x - down.x, event.y - down.y) < 4) return;
      drag(event, last ?? down, down);
      last = event;
    };
    canvas.onpointerup = event => last || click(event);
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      canvas.onpointerup = null;
    };
  });
}

// Holds the range of time in view and the selection, and changes them on the user's input.
class Timeline {
  constructor(spans) {
    this.spans = spans;
    const margin = Math.max((spans.last - spans.first) / 200, NARROWEST);
    [this.first, this.last] = [this.from, this.to] = [spans.first - margin, spans.last + margin];
    this.selected = this.partner = -1;
    this.painter = new Painter(this);
    this.arrange();
    this.listenToPointer();
    this.listenToControls();
    new ResizeObserver(() => this.redraw()).observe($("rows"));
    $("rows").onscroll = () => this.redraw();
    matchMedia("(prefers-color-scheme: dark)").onchange = () => {
      this.painter.readStyle();
      this.redraw();
    };
    this.draw();
  }

  // Gives each row and lane its height on the canvas. The rows go by process, with threads before queues.
  arrange() {
    const processes = new Map();
    for (const row of this.spans.rows) if (!processes.has(row.process)) processes.set(row.process, processes.size);
    this.rows = this.spans.rows.toSorted((a, b) => processes.get(a.process) - processes.get(b.process) || a.queue - b.queue);
    let y = AXIS;
    this.rows.forEach((row, i) => {
      row.heading = processes.size > 1 && row.process !== this.rows[i - 1]?.process;
      if (row.heading) y += HEADING;
      row.top = y;
      if (!row.queue) row.lanes.reverse(); // a call returns after those inside it, so it has a later lane
      for (const [n, lane] of row.lanes.entries()) lane.y = row.top + ROW_PADDING + n * LANE + (LANE - BAR) / 2;
      y += 2 * ROW_PADDING + row.lanes.length * LANE;
      row.bottom = y;
    });
    $("lanes").parentNode.style.height = `${y}px`;
  }

  get perPixel() { return (this.to - this.from) / (this.width - this.gutter); }
  x(time) { return this.gutter + (time - this.from) / this.perPixel; }
  time(x) { return this.from + (x - this.gutter) * this.perPixel; }

  redraw() {
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.frame = null;
    ({clientWidth: this.width, clientHeight: this.height, scrollTop: this.scroll} = $("rows"));
    this.gutter = Math.round(Math.min(168, this.width / 4));
    $("lanes").style.height = `${this.height}px`;
    this.painter.draw();
    const length = this.to - this.from;
    $("range").value = `${durationText(length)} from ${momentText(Math.max(this.from, 0), length / 100)}`;
  }

  show(from, length) {
    const allowed = clamp(length, NARROWEST, this.last - this.first);
    this.from = clamp(from, this.first, this.last - allowed);
    this.to = this.from + allowed;
    this.redraw();
  }

  centre(time, length = this.to - this.from) { this.show(time - length / 2, length); }
  pan(pixels) { this.show(this.from + pixels * this.perPixel, this.to - this.from); }

  zoom(factor, about = (this.from + this.to) / 2) {
    const length = this.to - this.from;
    factor = Math.max(factor, NARROWEST / length);
    this.show(about - (about - this.from) * factor, length * factor);
  }

  fit(id = this.selected) {
    if (id >= 0) this.centre(this.spans.start[id] + this.spans.duration[id] / 2, Math.max(3 * this.spans.duration[id], NARROWEST));
  }

  select(id) {
    this.selected = id;
    this.partner = id < 0 ? -1 : this.spans.partner(id);
    showDetails(this);
    this.redraw();
  }

  // Selects a span, and pans or zooms only as far as is needed to show it.
  reveal(id) {
    const {spans} = this, {y} = spans.laneOf(id);
    if (spans.duration[id] < WIDE * this.perPixel) {
      this.fit(id);
      this.zoom(8);
    } else if (spans.end(id) < this.from || spans.start[id] > this.to) {
      this.centre(spans.start[id]);
    }
    $("rows").scrollTop = clamp(this.scroll, y + LANE - this.height, y - AXIS - ROW_PADDING);
    this.select(id);
  }

  step(by) {
    const {all} = this.selected < 0 ? this.rows[0].lanes[0] : this.spans.laneOf(this.selected);
    const id = all.ids[this.selected < 0 ? all.at(this.from) : all.indexOf(this.selected) + by];
    if (id !== undefined) this.reveal(id);
  }

  // The span under a pointer or within a few pixels of it, or -1.
  spanAt({offsetX, offsetY}) {
    const {spans} = this, y = offsetY + this.scroll, time = this.time(offsetX);
    const lane = offsetX >= this.gutter && offsetY > AXIS && spans.lanes.find(lane => Math.abs(lane.y + BAR / 2 - y) <= LANE / 2);
    if (!lane) return -1;
    const distance = id => Math.max(spans.start[id] - time, time - spans.end(id), 0) / this.perPixel;
    for (const track of [lane.found ?? lane.failures, lane.all]) { // the track that is drawn on top comes first
      const i = track.at(time), [nearest] = track.ids.slice(i, i + 2).sort((a, b) => distance(a) - distance(b));
      if (distance(nearest) <= (track === lane.all ? 4 : 2.5)) return nearest;
    }
    return -1;
  }

  search(words) {
    words = words.trim().toLowerCase();
    const chosen = this.spans.kinds.map(kind =>
      [kind.name, kind.function, kind.kernel, kind.site, kind.status, kind.class].some(text => text?.toLowerCase().includes(words)));
    let matches = 0;
    for (const lane of this.spans.lanes) {
      lane.found = words ? lane.all.ofKinds(chosen) : null;
      matches += lane.found?.ids.length;
    }
    $("matches").value = words && counted(matches, "match") + (matches ? " · Enter for the next" : "");
    this.redraw();
  }

  // Goes to the match that starts next after the selection, or with -1 before it, and wraps around.
  nextMatch(by) {
    const {start, lanes} = this.spans;
    for (const time of [start[this.selected] ?? this.from, -by * Infinity]) {
      const next = lanes.map(({found}) => found?.ids[by > 0 ? firstAbove(found.starts, time) : firstAbove(found.starts, time - 1) - 1])
        .filter(id => id !== undefined).sort((a, b) => by * (start[a] - start[b]));
      if (next.length) return this.reveal(next[0]);
    }
  }

  hover(event) {
    const id = event.buttons ? -1 : this.spanAt(event), tip = $("tip"), flipped = event.x > innerWidth - 300;
    $("lanes").style.cursor = event.buttons ? "grabbing" : id < 0 ? "grab" : "pointer";
    tip.hidden = id < 0;
    if (tip.hidden) return;
    tip.textContent = `${this.spans.name(id).slice(0, 200)} · ${durationText(this.spans.duration[id])}`;
    Object.assign(tip.style, {top: `${event.y + 16}px`, left: flipped ? "" : `${event.x + 12}px`, right: flipped ? `${innerWidth - event.x}px` : ""});
  }

  wheel(event) {
    const unit = event.deltaMode ? 30 : 1, sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const whole = this.to - this.from >= this.last - this.first - 1;
    if (event.offsetX < this.gutter || whole && !sideways && !event.ctrlKey && event.deltaY > 0) return; // the page scrolls
    event.preventDefault();
    $("tip").hidden = true;
    if (sideways) this.pan(unit * (event.deltaX || event.deltaY));
    else this.zoom(Math.exp(clamp(unit * event.deltaY * (event.ctrlKey ? 0.01 : 0.003), -1, 1)), this.time(event.offsetX));
  }

  listenToPointer() {
    const lanes = $("lanes");
    lanes.addEventListener("wheel", event => this.wheel(event), {passive: false});
    lanes.addEventListener("pointermove", event => this.hover(event));
    lanes.onpointerleave = () => { $("tip").hidden = true; };
    lanes.ondblclick = () => this.fit();
    onDrag(lanes, (event, last) => {
      this.pan(last.x - event.x);
      $("rows").scrollTop += last.y - event.y;
    }, event => this.select(this.spanAt(event)));

    const moment = ({offsetX}) => this.first + (this.last - this.first) * clamp((offsetX - this.gutter) / (this.width - this.gutter), 0, 1);
    onDrag($("overview"), (event, _, down) => this.show(Math.min(moment(event), moment(down)), Math.abs(moment(event) - moment(down))),
      event => this.centre(moment(event)));
  }

  listenToControls() {
    const closer = () => this.zoom(0.5), farther = () => this.zoom(2), all = () => this.show(this.first, Infinity);
    const left = () => this.pan(-120), right = () => this.pan(120);
    $("zoom-in").onclick = closer;
    $("zoom-out").onclick = farther;
    $("zoom-all").onclick = all;
    const keys = {
      "w": closer, "+": closer, "=": closer, "s": farther, "-": farther, "0": all, "a": left, "arrowleft": left, "d": right, "arrowright": right,
      "f": () => this.fit(), ",": () => this.step(-1), ".": () => this.step(1), "escape": () => this.select(-1), "/": () => $("search").focus(),
    };
    document.onkeydown = event => {
      const action = keys[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, .list")) return;
      event.preventDefault();
      action();
    };
    $("search").oninput = event => this.search(event.target.value);
    $("search").onkeydown = event => {
      if (event.key === "Enter") this.nextMatch(event.shiftKey ? -1 : 1);
    };
  }
}
