
// Heights, in pixels.
const AXIS = 26, LANE = 26, BAR = 22, ROW_PADDING = 7, HEADING = 26;
const WIDE = 3; // a span of at least this many pixels gets a bar of its own
const MAX_ARROWS = 60;

// Sizes a canvas for the screen's resolution, clears it, and returns its context.
function prepare(canvas, width, height) {
  const ratio = devicePixelRatio, context = canvas.getContext("2d");
  const [w, h] = [width, height].map(side => Math.max(Math.round(side * ratio), 1));
  if (canvas.width !== w || canvas.height !== h) [canvas.width, canvas.height] = [w, h];
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

// Draws what a Timeline shows.
class Painter {
  constructor(view) {
    this.view = view;
    this.spans = view.spans;
    this.readStyle();
  }

  readStyle() {
    const style = getComputedStyle(document.body), known = {};
    this.style = name => {
      known[name] ??= style.getPropertyValue(`--${name}`).trim();
      return known[name];
    };
    // Kernels take turns among a few shades, so that neighbours differ.
    const shades = new Map();
    this.colours = this.spans.kinds.map(kind => {
      if (kind.class !== "kernel") return this.style(kind.class);
      if (!shades.has(kind.kernel)) shades.set(kind.kernel, shades.size % 4 || "");
      return this.style(`kernel${shades.get(kind.kernel)}`);
    });
  }

  draw() {
    const {view} = this, c = prepare($("lanes"), view.width, view.height);
    this.c = c;
    const rows = view.rows.filter(row => row.bottom > view.scroll && row.top - HEADING < view.scroll + view.height);
    c.textBaseline = "middle";
    this.grid(rows);
    c.save();
    c.translate(0, -view.scroll);
    c.beginPath();
    c.rect(view.gutter, view.scroll + AXIS, view.width, view.height);
    c.clip();
    c.font = `500 11px ${this.style("sans")}`;
    const lanes = rows.flatMap(row => row.lanes).filter(lane => lane.y + BAR > view.scroll && lane.y < view.scroll + view.height);
    for (const lane of lanes) {
      this.track(lane.all, lane.y, lane.found ? 0.18 : 1, false);
      this.track(lane.found ?? lane.failures, lane.y, 1, true);
    }
    this.arrows(lanes);
    this.selection();
    c.restore();
    c.save();
    c.translate(0, -view.scroll);
    for (const row of rows) this.label(row);
    c.restore();
    this.axis();
    this.overview();
  }

  fill(colour, x, y, width, height) {
    this.c.fillStyle = this.style(colour);
    this.c.fillRect(x, y, width, height);
  }

  // Writes as much of a text as fits.
  write(text, x, y, room) {
    text = text.slice(0, 300);
    const width = this.c.measureText(text).width, fits = Math.floor(text.length * room / width) - 2;
    if (width <= room) this.c.fillText(text, x, y);
    else if (fits >= 3) this.c.fillText(`${text.slice(0, fits)}…`, x, y, room);
  }

  *ticks() {
    const {view} = this, step = roundStep(Math.max(110 * view.perPixel, 1));
    for (let n = Math.ceil(view.from / step); n * step <= view.to; n++) yield [Math.round(view.x(n * step)), momentText(n * step, step)];
  }

  grid(rows) {
    const {view} = this;
    for (const row of rows) if (row.queue) this.fill("band", 0, row.top - view.scroll, view.width, row.bottom - row.top);
    for (const [x] of this.ticks()) this.fill("line", x, 0, 1, view.height);
    for (const row of rows) this.fill("line", 0, row.top - view.scroll, view.width, 1);
    this.fill("line", view.gutter - 1, 0, 1, view.height);
  }

  axis() {
    const {c, view} = this;
    this.fill("card", 0, 0, view.width, AXIS);
    this.fill("line", 0, AXIS, view.width, 1);
    c.font = `11px ${this.style("sans")}`;
    for (const [x, text] of this.ticks()) {
      this.fill("line", x, 6, 1, AXIS - 6);
      c.fillStyle = this.style("muted");
      if (x + 5 + c.measureText(text).width < view.width) c.fillText(text, x + 5, AXIS / 2 + 1);
    }
  }

  label(row) {
    const {c, view} = this, room = view.gutter - 24;
    c.font = `600 12px ${this.style("sans")}`;
    if (row.heading) {
      this.fill("line", 0, row.top - HEADING, view.width, HEADING);
      c.fillStyle = this.style("text");
      this.write(row.process, 16, row.top - HEADING / 2 + 1, view.width - 32);
    }
    c.fillStyle = this.style("text");
    this.write(row.name, 16, row.top + 14, room);
    c.font = `11px ${this.style("sans")}`;
    c.fillStyle = this.style("muted");
    this.write(row.queue ? row.device || "device" : row.kind === THREAD_ROW ? "host" : "", 16, row.top + 28, room);
  }

  // Draws a track. Narrow spans that start in one column of pixels are drawn together: the more of the column's time
  // they fill, the more opaque it is, and it takes the colour of the span in the middle of that time.
  // A marked track, of failures or search results, is drawn larger and fully opaque, however short its spans are.
  track(track, y, alpha, marked) {
    const {c, view, spans} = this, {ids, starts, sums} = track, {perPixel} = view;
    const isWide = i => spans.duration[ids[i]] >= WIDE * perPixel;
    let pending = {left: 0, right: 0};
    const flush = () => {
      if (pending.right === pending.left) return;
      c.globalAlpha = pending.alpha;
      c.fillStyle = pending.colour;
      const margin = marked ? 1 : 0;
      c.fillRect(pending.left - margin, y - 2 * margin, pending.right - pending.left + 2 * margin, BAR + 4 * margin);
    };
    const origin = Math.round(view.from / perPixel) - view.gutter; // rounded, so that panning does not regroup the spans
    for (let i = track.at(view.from), end = firstAbove(starts, view.to); i < end;) {
      if (isWide(i)) {
        this.bar(ids[i++], y, alpha);
        continue;
      }
      const column = Math.floor(starts[i] / perPixel);
      let next = firstAbove(starts, (column + 1) * perPixel, i + 1, end);
      if (isWide(next - 1)) next--;
      const busy = sums[next] - sums[i], typical = firstAbove(sums, sums[i] + busy / 2, i + 1, next) - 1;
      const left = column - origin, right = Math.max(Math.floor(spans.end(ids[next - 1]) / perPixel) - origin, left + 1);
      const colour = this.colours[spans.kind[ids[typical]]];
      const least = marked ? 1 : next - i > 3 ? 0.25 : 0.65; // a lone span must not vanish
      const opacity = alpha * (least + (1 - least) * Math.round(5 * Math.min(busy / perPixel, 1)) / 5);
      if (left !== pending.right || colour !== pending.colour || opacity !== pending.alpha) {
        flush();
        pending = {left, colour, alpha: opacity};
      }
      pending.right = right;
      i = next;
    }
    flush();
    c.globalAlpha = 1;
  }

  // Returns the left edge and the width of a span in pixels, cut off just outside the canvas.
  box(id) {
    const {view, spans} = this, [left, right] = [spans.start[id], spans.end(id)].map(t => Math.round(clamp(view.x(t), view.gutter - 8, view.width + 8)));
    return [left, Math.max(right - left - 1, 2)];
  }

  bar(id, y, alpha) {
    const {c, spans} = this, [left, width] = this.box(id);
    c.globalAlpha = spans.merged[id] > 1 ? alpha * 0.7 : alpha;
    c.fillStyle = this.colours[spans.kind[id]];
    if (width < 12) return c.fillRect(left, y, width, BAR);
    c.beginPath();
    c.roundRect(left, y, width, BAR, 3);
    c.fill();
    const x = Math.max(left, this.view.gutter) + 5, room = left + width - x - 3;
    if (room < 16) return;
    // Ink needs a bright bar under it, and a dimmed one is as dark as the page.
    c.fillStyle = this.style(alpha < 1 ? "muted" : "ink");
    c.globalAlpha = 1;
    const name = spans.name(id), cramped = name === spans.kindOf(id).function && c.measureText(name).width > room;
    this.write(cramped ? name.replace(/^cl(Enqueue)?/, "") : name, x, y + BAR / 2 + 0.5, room);
  }

  // Draws an arrow to each command in view from the call that enqueued it, unless there are too many to follow.
  arrows(lanes) {
    const {view} = this, ranges = lanes.filter(lane => lane.row.queue).map(({all}) =>
      all.ids.subarray(firstAbove(all.starts, view.from), firstAbove(all.starts, view.to)));
    if (ranges.reduce((n, ids) => n + ids.length, 0) > MAX_ARROWS) return;
    this.c.globalAlpha = 0.45;
    for (const ids of ranges) {
      for (const id of ids) if (this.spans.isCommand(id) && this.spans.enqueuedAt(id) >= view.from) this.arrow(id, "muted", 1);
    }
    this.c.globalAlpha = 1;
  }

  arrow(command, colour, thickness) {
    const {spans} = this, call = spans.partner(command);
    const thread = call < 0 ? spans.rows[spans.thread[command]].lanes.at(-1) : spans.laneOf(call);
    this.connect(spans.enqueuedAt(command), thread, spans.start[command], spans.laneOf(command), colour, thickness);
  }

  // Draws an arrow from a time in one lane to a time in another, or in the same.
  connect(fromTime, from, toTime, to, colour, thickness) {
    const {c, view} = this, [x1, x2] = [fromTime, toTime].map(t => clamp(view.x(t), -2000, view.width + 2000) + 0.5);
    const down = to.y < from.y ? -1 : 1, y1 = from.y + (to.y > from.y ? BAR : 0), y2 = to.y + (down < 0 ? BAR : 0);
    const bend = Math.min(Math.abs(y2 - y1) * 0.7, 40) || 8;
    c.strokeStyle = c.fillStyle = this.style(colour);
    c.lineWidth = thickness;
    c.beginPath();
    c.moveTo(x1, y1);
    c.bezierCurveTo(x1, y1 + (to.y > from.y ? bend : -bend), x2, y2 - down * (4 + bend), x2, y2 - down * 4);
    c.stroke();
    c.beginPath();
    c.moveTo(x2, y2);
    c.lineTo(x2 - 3, y2 - down * 5);
    c.lineTo(x2 + 3, y2 - down * 5);
    c.fill();
  }

  selection() {
    const {c, spans} = this, ids = [this.view.selected, this.view.partner].filter(id => id >= 0);
    for (const id of ids) {
      const [left, width] = this.box(id);
      c.strokeStyle = this.style("text");
      c.lineWidth = id === ids[0] ? 2 : 1;
      c.beginPath();
      c.roundRect(left - 1, spans.laneOf(id).y - 1, width + 2, BAR + 2, 4);
      c.stroke();
      if (spans.isCommand(id)) this.arrow(id, "text", 1.5);
    }
    const waiter = ids.find(id => spans.isCommand(id)) ?? ids[0];
    for (const id of this.view.awaited) {
      const time = clamp(spans.end(id), spans.start[waiter], spans.end(waiter)); // a call waits until then, and a command starts later
      this.connect(spans.end(id), spans.laneOf(id), time, spans.laneOf(waiter), "accent", 2);
    }
  }

  // Returns two outlines for the overview: how busy the threads are over the whole run, and how busy the queues are.
  activity(columns) {
    const {view} = this, step = (view.last - view.first) / columns;
    return [THREAD_ROW, QUEUE_ROW].map(kind => {
      const busy = new Float64Array(columns);
      for (const {all} of this.spans.lanes.filter(lane => lane.row.kind === kind)) {
        const end = Math.min((this.spans.end(all.ids.at(-1)) - view.first) / step, columns);
        for (let x = Math.floor((all.starts[0] - view.first) / step); x < end; x++) {
          busy[x] += all.busyBefore(view.first + (x + 1) * step) - all.busyBefore(view.first + x * step);
        }
      }
      const most = Math.max(step, ...busy), outline = new Path2D();
      outline.moveTo(0, 0);
      for (const [x, time] of busy.entries()) {
        outline.lineTo(x / columns, -time / most);
        outline.lineTo((x + 1) / columns, -time / most);
      }
      outline.lineTo(1, 0);
      return outline;
    });
  }

  overview() {
    const {view} = this, height = $("overview").clientHeight, c = prepare($("overview"), view.width, height);
    this.c = c;
    const room = view.width - view.gutter, names = view.rows.some(row => row.queue) ? ["host in calls", "devices busy"] : ["host in calls"], band = height / names.length;
    this.outlines ??= this.activity(400);
    c.font = `11px ${this.style("sans")}`;
    c.textBaseline = "middle";
    names.forEach((name, i) => {
      c.fillStyle = this.style("muted");
      c.fillText(name, 16, (i + 0.5) * band + 1);
      c.save();
      c.transform(room, 0, 0, band - 3, view.gutter, (i + 1) * band);
      c.fillStyle = this.style(i ? "kernel" : "other");
      c.fill(this.outlines[i]);
      c.restore();
    });
    const [left, right] = [view.from, view.to].map(t => view.gutter + room * (t - view.first) / (view.last - view.first));
    c.globalAlpha = 0.6;
    this.fill("card", view.gutter, 0, left - view.gutter, height);
    this.fill("card", right, 0, view.width - right, height);
    c.globalAlpha = 1;
    this.fill("line", view.gutter - 1, 0, 1, height);
    if (right - left < room - 0.5) for (const x of [left, right]) this.fill("accent", x - 1, 0, 2, height);
  }
}
