
const NARROWEST = 50; // the fewest nanoseconds that the view can show

// Holds the range of time in view and the selection.
class Timeline {
  constructor(spans) {
    this.spans = spans;
    const margin = Math.max((spans.last - spans.first) / 200, NARROWEST);
    [this.first, this.last] = [this.from, this.to] = [spans.first - margin, spans.last + margin];
    this.selected = this.partner = -1;
    this.awaited = []; // the spans that the selection has waited for
    this.search = new Search(this);
    this.painter = new Painter(this);
    this.arrange();
    new ResizeObserver(() => this.redraw()).observe($("rows"));
    $("rows").onscroll = () => this.redraw();
    matchMedia("(prefers-color-scheme: dark)").onchange = () => {
      this.painter.readStyle();
      this.redraw();
    };
    this.draw();
  }

  // Gives each row and lane its height on the canvas. The rows go by process, with regions, threads and queues in this order.
  arrange() {
    const processes = new Map();
    for (const row of this.spans.rows) if (!processes.has(row.process)) processes.set(row.process, processes.size);
    this.rows = this.spans.rows.toSorted((a, b) => processes.get(a.process) - processes.get(b.process) || a.kind - b.kind || a.rank - b.rank);
    let y = AXIS;
    this.rows.forEach((row, i) => {
      row.heading = processes.size > 1 && row.process !== this.rows[i - 1]?.process;
      if (row.heading) y += HEADING;
      row.top = y;
      if (row.kind === THREAD_ROW) row.lanes.reverse(); // a call returns after those inside it, so it has a later lane
      for (const [n, lane] of row.lanes.entries()) lane.y = row.top + ROW_PADDING + n * LANE + (LANE - BAR) / 2;
      y += 2 * ROW_PADDING + row.lanes.length * LANE;
      row.bottom = y;
    });
    this.lanes = this.rows.flatMap(row => row.lanes);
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
    this.awaited = [];
    this.redraw();
    return showDetails(this);
  }

  // Selects a span, and pans, zooms or scrolls only as far as is needed to show it with its details.
  async reveal(id) {
    const {spans} = this, {y} = spans.laneOf(id);
    if (spans.duration[id] < WIDE * this.perPixel) {
      this.fit(id);
      this.zoom(8);
    } else if (spans.end(id) < this.from || spans.start[id] > this.to) {
      this.centre(spans.start[id]);
    }
    await this.select(id);
    if (this.selected !== id) return;
    const rows = $("rows");
    rows.scrollTop = clamp(rows.scrollTop, y + LANE - rows.clientHeight, y - AXIS - ROW_PADDING);
    $("timeline").scrollIntoView({block: "nearest"});
  }

  step(by) {
    const {all} = this.selected < 0 ? this.rows[0].lanes[0] : this.spans.laneOf(this.selected);
    const id = all.ids[this.selected < 0 ? all.at(this.from) : all.indexOf(this.selected) + by];
    if (id !== undefined) this.reveal(id);
  }

  // Goes to the span nearest in time in the lane below, or with -1 above.
  changeLane(by) {
    const {spans, selected} = this;
    if (selected < 0) return this.step(0);
    const all = this.lanes[this.lanes.indexOf(spans.laneOf(selected)) + by]?.all, time = spans.start[selected];
    if (all) this.reveal(this.nearest(all, time));
  }

  distance(id, time) { return Math.max(this.spans.start[id] - time, time - this.spans.end(id), 0); }

  nearest(track, time) {
    const i = track.at(time);
    return track.ids.slice(i, i + 2).sort((a, b) => this.distance(a, time) - this.distance(b, time))[0];
  }

  // The span under a pointer or within a few pixels of it, or -1.
  spanAt({offsetX, offsetY}) {
    const {spans} = this, y = offsetY + this.scroll, time = this.time(offsetX);
    const lane = offsetX >= this.gutter && offsetY > AXIS && spans.lanes.find(lane => Math.abs(lane.y + BAR / 2 - y) <= LANE / 2);
    if (!lane) return -1;
    for (const track of [lane.found ?? lane.failures, lane.all]) { // the track that is drawn on top comes first
      const nearest = this.nearest(track, time);
      if (this.distance(nearest, time) / this.perPixel <= (track === lane.all ? 4 : 2.5)) return nearest;
    }
    return -1;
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
}
