
// A span is a bar of the timeline: a call on a thread, a command on a queue, a region, or several short ones merged into one.
// Each thread and each queue has a row. A row has several lanes if its spans overlap, so those of one lane never do.

const THREAD_ROW = 1, QUEUE_ROW = 2; // see rowKind in layout.go

// Returns the content of a script element that holds gzip in base64.
async function unpack(script) {
  const text = atob(script.textContent), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")));
}

// Fills a column with signed varints, and returns the position after them.
// It multiplies instead of shifting, because JavaScript's shifts keep only 32 bits.
function readColumn(bytes, at, column) {
  for (let i = 0; i < column.length; i++) {
    let byte = bytes[at++], n = (byte & 127) >> 1;
    const negative = byte & 1;
    for (let weight = 64; byte > 127; weight *= 128) {
      byte = bytes[at++];
      n += (byte & 127) * weight;
    }
    column[i] = negative ? -n - 1 : n;
  }
  return at;
}

// Returns the first index between low and high whose value is above a bound. The values must be sorted.
function firstAbove(values, bound, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] > bound) high = middle;
    else low = middle + 1;
  }
  return low;
}

// A track is a sorted list of spans of one lane. It keeps the running sum of their times,
// so drawing it takes a few searches for each column of pixels, however many spans there are.
class Track {
  constructor(spans, ids) {
    this.spans = spans;
    this.ids = ids;
    this.starts = new Float64Array(ids.length);
    this.sums = new Float64Array(ids.length + 1);
    for (let i = 0; i < ids.length; i++) {
      this.starts[i] = spans.start[ids[i]];
      this.sums[i + 1] = this.sums[i] + spans.busy(ids[i]);
    }
  }

  // The index of the last span that starts no later than a time, or else 0.
  at(time) {
    return Math.max(firstAbove(this.starts, time) - 1, 0);
  }

  indexOf(id) {
    return this.ids.lastIndexOf(id, this.at(this.spans.start[id]));
  }

  // The time spent in spans before a moment.
  busyBefore(time) {
    const i = this.at(time);
    return this.sums[i] + clamp(time - this.starts[i], 0, this.sums[i + 1] - this.sums[i]);
  }

  // The spans whose kinds are chosen, and those in a set.
  ofKinds(chosen, others) {
    const {ids, spans} = this, kept = new Uint32Array(ids.length);
    let n = 0;
    for (let i = 0; i < ids.length; i++) if (chosen[spans.kind[ids[i]]] || others?.has(ids[i])) kept[n++] = ids[i];
    return new Track(spans, kept.slice(0, n));
  }
}

// All the spans that timeline.go has written into the page. Each property is an array, and a span's id is its index.
class Spans {
  constructor(index) {
    this.count = index.spans;
    this.blockSpans = index.blockSpans;
    this.kinds = index.kinds;
    this.frames = index.frames;
    this.rows = index.rows;
    this.lanes = new Array(index.lanes);
    for (const row of this.rows) {
      for (const number of row.lanes) this.lanes[number] = {row};
      row.queue = row.kind === QUEUE_ROW;
      row.lanes = row.lanes.map(number => this.lanes[number]);
    }
    this.columns = [Uint32Array, Uint32Array, Float64Array, Float64Array, Uint32Array, Uint32Array, Float64Array].map(type => new type(this.count));
    // The slack is the time from a command's enqueue to its start, or the idle time between merged spans.
    [this.lane, this.kind, this.start, this.duration, this.merged, this.thread, this.slack] = this.columns;
  }

  async load() {
    await Promise.all([...document.querySelectorAll("script.spans")].map(async (script, block) => {
      const bytes = new Uint8Array(await (await unpack(script)).arrayBuffer()), first = block * this.blockSpans;
      this.columns.reduce((at, column) => readColumn(bytes, at, column.subarray(first, first + this.blockSpans)), 0);
      script.remove();
    }));
    const {count, start, duration, lane} = this, sizes = new Uint32Array(this.lanes.length);
    let first = Infinity, last = -Infinity;
    for (let id = 0, time = 0; id < count; id++) {
      time += start[id]; // the page stores the difference from the previous start
      start[id] = time;
      first = Math.min(first, time);
      last = Math.max(last, time + duration[id]);
      sizes[lane[id]]++;
    }
    [this.first, this.last] = [first, last];
    const lists = Array.from(sizes, size => new Uint32Array(size));
    for (let id = count - 1; id >= 0; id--) lists[lane[id]][--sizes[lane[id]]] = id;
    const failed = this.kinds.map(kind => kind.class === "failed");
    lists.forEach((ids, number) => {
      if (ids.some((id, i) => i > 0 && start[id] < start[ids[i - 1]])) ids.sort((a, b) => start[a] - start[b]);
      const all = new Track(this, ids);
      Object.assign(this.lanes[number], {all, failures: all.ofKinds(failed), found: null});
    });
  }

  end(id) { return this.start[id] + this.duration[id]; }
  busy(id) { return this.duration[id] - (this.merged[id] ? this.slack[id] : 0); }
  kindOf(id) { return this.kinds[this.kind[id]]; }
  laneOf(id) { return this.lanes[this.lane[id]]; }
  isCommand(id) { return this.laneOf(id).row.queue && !this.merged[id]; }
  enqueuedAt(id) { return this.start[id] - this.slack[id]; }

  name(id) {
    return this.merged[id] > 1 ? counted(this.merged[id], this.laneOf(id).row.queue ? "command" : "call") : this.kindOf(id).name;
  }

  // The call that enqueued a command, or the command that a call enqueued, or -1.
  partner(id) {
    if (this.isCommand(id)) {
      const time = this.enqueuedAt(id), calls = this.rows[this.thread[id]].lanes.map(({all}) => all.ids[all.at(time)]);
      return calls.find(call => this.start[call] === time) ?? -1;
    }
    if (!this.kindOf(id).function.startsWith("clEnqueue")) return -1;
    // A command is written after its call.
    for (let other = id + 1; other < this.count; other++) {
      if (this.enqueuedAt(other) === this.start[id] && this.isCommand(other) && this.partner(other) === id) return other;
    }
    return -1;
  }

  // The lines that details.go has written for the spans of a block.
  async lines(block) {
    return (await (await unpack(document.querySelectorAll("script.details")[block])).text()).split("\n");
  }

  // Unpacks what the details panel shows of a span: its facts and its call's arguments, as pairs of a name and a value.
  async details(id) {
    const fields = (await this.lines(Math.floor(id / this.blockSpans)))[id % this.blockSpans].split("\t"), gap = fields.indexOf("");
    const pairs = list => list.filter(Boolean).map(pairOf);
    return {facts: pairs(fields.slice(0, gap)), args: pairs(fields.slice(gap))};
  }
}
