// One process's memory over time: in all, and by the line that held it.

const MEMORY_SERIES = [
  { column: "heap_bytes", label: "Heap", colour: "#2b74d9", fill: true },
  { column: "heap_peak_bytes", label: "Heap's peak in the window", colour: "#8fb6ee" },
  { column: "rss_bytes", label: "Resident", colour: "#e07b39" },
  { column: "mapped_bytes", label: "Mapped by the program", colour: "#9467bd" },
  { column: "gpu_memory_bytes", label: "Device memory", colour: "#3a9d6a" },
];

const HOLDER_COLOURS = ["#5b94e3", "#eb9a5e", "#63b68b", "#aa86cc", "#e07c9c", "#d6b752", "#62bcc8", "#a39488"];

// An idle window has no row, and the level holds through it. The last one holds until `end`.
function heldUntil(end, points) {
  return points.length > 0 && end > points.at(-1).x ? [...points, { x: end, y: points.at(-1).y }] : points;
}

function totalSeries(timeline) {
  const start = processStarts.get(timeline.process);
  const rows = rowsOf(timeline);
  const end = start + greatestOf(rows, (row) => row.time_ns + (row.window_ns ?? 0));
  return MEMORY_SERIES.map((series) => ({
    label: series.label + (timeline.heap_is_sampled && series.column.startsWith("heap_") ? " (estimated)" : ""),
    borderColor: series.colour,
    backgroundColor: series.colour + "33",
    fill: Boolean(series.fill),
    borderWidth: 1.5,
    pointRadius: rows.length < 30 ? 2 : 0,
    points: heldUntil(end, rows
      .filter((row) => typeof row[series.column] === "number")
      .map((row) => ({ x: start + row.time_ns, y: row[series.column] }))),
  })).filter((dataset) => dataset.points.some((point) => point.y > 0));
}

function holderSeries({ process, holders }) {
  const start = processStarts.get(process);
  return holders.lines.map((holder, index) => ({
    frame: allFrames[holder.frame],
    label: allFrames[holder.frame].brief,
    colour: HOLDER_COLOURS[index],
    points: heldUntil(start + holders.end_ns, [
      { x: start, y: 0 },
      ...holder.bytes.map((y, nth) => ({ x: start + holders.times_ns[nth], y })),
    ]),
  }));
}

// Chart.js cannot fill between stepped lines, so each holder is drawn from the axis, behind those
// that are `below` it. All have the same times.
function piledOn(below, series) {
  return series.data.map(({ x, y }, nth) => ({ x, y: y + sumOf(below, (other) => other.data[nth].y), bytes: y }));
}

function faded(colour) {
  return `color-mix(in srgb, ${colour} 35%, ${themeColour("paper")})`;
}

class MemoryView {
  constructor(parent) {
    this.place = null; // the holder to pick out
    this.process = chooser("Process", run.timelines.map((timeline) => timeline.process), () => this.load());
    this.box = element("div", { id: "memory" }, element("h3", {}, "Memory"));
    this.holdersProcess = element("span", { className: "note" });
    this.byHolder = element("div", { id: "holders" }, element("h3", {}, "Memory by holder ", this.holdersProcess));
    parent.append(this.box, this.byHolder);
    if (run.process_count > 1) {
      this.box.append(controls(this.process.label, note(`The ${run.timelines.length} with the highest peaks.`)));
    }
    this.totalsChart = chartIn(this.box);
    this.holdersChart = chartIn(this.byHolder);
    this.legend = element("div", { className: "legend under-plot" });
    this.byHolder.append(this.legend);
    makeDraggable(this.totalsChart.box);
    makeDraggable(this.holdersChart.box);
    span.listeners.push(() => this.draw());
    this.read();
  }

  read() {
    const timeline = run.timelines[this.process.select.value];
    this.totals = totalSeries(timeline);
    this.holders = holderSeries(timeline);
    this.holdersProcess.textContent = run.process_count > 1 ? "of " + timeline.process : "";
    this.windowLength = timeline.holders.window_ns ?? 0;
    const to = greatestOf([...this.totals, ...this.holders], (series) => series.points.at(-1).x);
    span.extents.set(this, { from: processStarts.get(timeline.process), to });
  }

  load() {
    this.read();
    span.choose(span.chosen);
  }

  // Turns to the named process, or else to one in which `place` held memory, or to the largest.
  show(place, process) {
    const holdsThere = (timeline) =>
      Boolean(place) && timeline.holders.lines.some((holder) => isSamePlace(allFrames[holder.frame], place));
    const timeline = run.timelines.find((each) => each.process === process) ?? run.timelines.find(holdsThere) ?? run.timelines[0];
    this.place = holdsThere(timeline) ? place : null;
    this.process.select.value = run.timelines.indexOf(timeline);
    span.chosen = null;
    this.load();
    return this.place ? this.byHolder : this.box;
  }

  legendRow({ frame, colour, data }) {
    const name = frame.path && parts.source?.has(frame) ? link(frame.brief, () => parts.source.show(frame)) : frame.brief;
    const source = sourceTextOf(frame);
    const levels = [greatestOf(data, (point) => point.y), data[0]?.y ?? 0, data.at(-1)?.y ?? 0];
    return [element("span", {}, swatch(colour), name), element("span", { className: "code" }, ...highlightLine(source, frame.path)),
      ...levels.map((bytes) => (bytes > 0 ? inUnit(bytes, "bytes") : ""))];
  }

  draw() {
    const range = span.shown();
    drawLevels(this.totalsChart.draw, this.totals.map((series) => ({ ...series, data: stepsWithin(range, series.points) })), true);
    this.byHolder.hidden = this.holders.length === 0;
    if (this.byHolder.hidden) {
      return;
    }
    const isPicked = (series) => Boolean(this.place) && isSamePlace(series.frame, this.place);
    const hasPick = this.holders.some(isPicked);
    const holders = this.holders.map((series) => ({ ...series, data: stepsWithin(range, series.points) }));
    drawLevels(this.holdersChart.draw, holders.map((series, index) => ({
      label: series.label,
      data: piledOn(holders.slice(0, index), series),
      backgroundColor: hasPick && !isPicked(series) ? faded(series.colour) : series.colour,
      fill: "origin",
      borderWidth: 0,
    })), false);
    const held = holders.filter((series) => series.data.some((point) => point.y > 0));
    const table = plainTable(["held by", "source", "most", "at start", "at end"], 2, held.map((series) => this.legendRow(series)));
    held.forEach((series, nth) => table.tBodies[0].rows[nth].classList.toggle("marked", isPicked(series)));
    this.legend.replaceChildren(table, note("The lines that held most on the heap or in mappings, in stacks of 2 MiB or more. " +
      `Each level was read at the end of a window of ${inUnit(this.windowLength, "ns")}.`));
  }
}
