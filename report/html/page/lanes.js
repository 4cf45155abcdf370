// The table `trace` as a lane for each host thread and device queue. A lane's `events` are
// [start, duration, link, label], and each of `labels` is [kind, name, detail].
// A build's steps come first, as one more lane with a level for each that runs at once.

const EVENT_HEIGHT = 18;
const LANE_GAP = 8;
const AXIS_HEIGHT = 22;
const MOST_LEVELS = 8;
const MOST_LEVELS_OF_STEPS = 128;
const MOST_LANES = 64;
const MOST_NAMES_LISTED = 6; // of the host, and again of the devices
const NARROWEST_NAMED_PIXELS = 30;

const EVENT_COLOURS = {
  region: "#9ad0a8", range: "#8fd3d0", compile: "#c7a6e8", phase: "#dcc8f0",
  call: "#86b3f0", kernel: "#f59a45", transfer: "#e98fae", function: "#e6cf6a",
  preprocess: "#dcc8f0", assemble: "#8fd3d0", link: "#f59a45", archive: "#e98fae", cache_hit: "#9ad0a8", other: "#86b3f0",
};

function eventColour(event) {
  return Object.hasOwn(EVENT_COLOURS, event.kind) ? EVENT_COLOURS[event.kind] : "#bbbbbb";
}

// Puts each event on the first level that is free, so that what nests goes below its parent.
function stackEvents(events, mostLevels = MOST_LEVELS) {
  const ends = [];
  events.sort((left, right) => left.from - right.from || right.to - left.to);
  for (const event of events) {
    const free = ends.findIndex((end) => end <= event.from);
    event.level = free >= 0 ? free : Math.min(ends.length, mostLevels - 1);
    ends[event.level] = Math.max(ends[event.level] ?? 0, event.to);
  }
  return ends.length;
}

function readLane({ process, tid, track, events: recorded }, threadNames) {
  const start = processStarts.get(process);
  const isDevice = !tid;
  const name = isDevice ? (track ?? "device").replaceAll(";", " ") : `${threadNames.get(`${process} ${tid}`) ?? "thread"} ${tid}`;
  const events = recorded.map(([from, duration, link, label]) => {
    const [kind, eventName, detail] = run.trace.labels[label];
    return { from: start + from, to: start + from + duration, link, kind, name: eventName, detail, process, isDevice };
  });
  return { process, isDevice, name, events, levels: stackEvents(events), busy: sumOf(events, (event) => event.to - event.from) };
}

function laneOfSteps() {
  const events = run.steps.map(([from, duration, kind, name]) => ({ from, to: from + duration, kind, name, detail: "", isDevice: false }));
  return { isBuild: true, isDevice: false, name: "steps", events, levels: stackEvents(events, MOST_LEVELS_OF_STEPS) };
}

// The text, less its middle if it is too wide.
function fitted(context, text, width) {
  let kept = Math.min(text.length, width);
  let shown = text;
  while (kept > 0 && context.measureText(shown).width > width) {
    kept = Math.floor(0.9 * kept);
    shown = text.slice(0, Math.ceil(kept / 2)) + "\u2026" + text.slice(text.length - Math.floor(kept / 2));
  }
  return shown;
}

class Lanes {
  constructor(parent) {
    const threadNames = new Map(rowsOf(run.tables.threads).map((row) => [`${row.process} ${row.tid}`, row.name]));
    const all = run.trace.lanes.map((lane) => readLane(lane, threadNames));
    this.events = all.flatMap((lane) => lane.events);
    this.lanes = all.sort((left, right) => right.busy - left.busy).slice(0, MOST_LANES).sort((left, right) =>
      processStarts.get(left.process) - processStarts.get(right.process) || naturalOrder(left.process, right.process) ||
      left.isDevice - right.isDevice || naturalOrder(left.name, right.name));
    if (run.steps.length > 0) {
      this.lanes.unshift(laneOfSteps());
      this.events = this.events.concat(this.lanes[0].events);
    }
    this.hasDevice = this.lanes.some((lane) => lane.isDevice);
    this.height = AXIS_HEIGHT;
    for (const lane of this.lanes) {
      lane.top = this.height;
      this.height += Math.max(lane.levels, 2) * EVENT_HEIGHT + LANE_GAP;
    }
    this.canvas = element("canvas", { onmousemove: (event) => this.point(event), onmouseleave: () => this.pick(null) });
    this.plot = element("div", {}, this.canvas);
    this.status = element("p", { className: "note status under-plot" });
    this.legend = element("div", { className: "legend under-plot" });
    this.box = element("div", { id: "lanes" }, element("h3", {}, all.length > 0 ? "Host and device lanes" : "Build steps"), this.plot, this.status, this.legend);
    if (all.length > MOST_LANES) {
      this.box.append(note(`Only the ${MOST_LANES} busiest of ${inUnit(all.length)} lanes are drawn.`));
    }
    if (run.trace.left_out > 0) {
      this.box.append(note(`The page leaves out ${counted(run.trace.left_out, "event")}: the shortest, and ` +
        "those of later processes. --format trace has them all."));
    }
    parent.append(this.box);
    makeDraggable(this.plot);
    span.extents.set(this, {
      from: this.events.reduce((first, event) => Math.min(first, event.from), Infinity),
      to: greatestOf(this.events, (event) => event.to),
    });
    span.listeners.push(() => {
      this.pick(null);
      this.draw();
      this.list();
    });
    addEventListener("resize", () => this.draw());
  }

  xOf(ns) {
    const { from, to } = this.range;
    return PLOT_LEFT + ((this.width - PLOT_LEFT - PLOT_RIGHT) * (Math.min(Math.max(ns, from), to) - from)) / (to - from);
  }

  // The longest event within a pixel or two of the pointer.
  point({ offsetX, offsetY }) {
    const lane = this.lanes.filter((each) => each.top <= offsetY).at(-1);
    const level = lane && Math.floor((offsetY - lane.top) / EVENT_HEIGHT);
    const near = (lane?.events ?? []).filter((event) => event.level === level && span.overlaps(event.from, event.to) &&
      this.xOf(event.from) - 2 <= offsetX && offsetX <= this.xOf(event.to) + 2);
    this.pick(near.reduce((best, event) => (best && best.to - best.from >= event.to - event.from ? best : event), null));
  }

  pick(event) {
    const hasChanged = event !== (this.picked ?? null);
    this.picked = event;
    this.status.textContent = event
      ? `${event.kind} ${event.name} ${event.detail}: ${inUnit(event.to - event.from, "ns")} at ${momentIn(this.range, event.from)}`
      : "Point at an event for its time." + (this.hasDevice ? " A launch and its command light up together." : "");
    if (hasChanged) {
      this.draw();
    }
  }

  isLit(event) {
    const { picked } = this;
    return event === picked || (Boolean(picked?.link) && event.link === picked.link && event.process === picked.process);
  }

  drawAxis(context) {
    context.textAlign = "center";
    for (const tick of timeTicks(this.range, this.width)) {
      context.fillStyle = themeColour("rule");
      context.fillRect(Math.round(this.xOf(tick)), AXIS_HEIGHT - 4, 1, this.height);
      context.fillStyle = themeColour("faint");
      context.fillText(momentIn(this.range, tick), this.xOf(tick), 9);
    }
    context.textAlign = "left";
  }

  // An event narrower than a pixel is drawn fainter, so that many short calls do not look busy.
  drawEvents(context, lane) {
    const ink = themeColour("ink");
    for (const event of lane.events.filter((each) => span.overlaps(each.from, each.to))) {
      const left = this.xOf(event.from);
      const width = this.xOf(event.to) - left;
      const top = lane.top + event.level * EVENT_HEIGHT;
      const isLit = this.isLit(event);
      context.globalAlpha = isLit ? 1 : Math.min(Math.max(width, lane.isDevice ? 0.7 : 0.3), 1);
      context.fillStyle = eventColour(event);
      context.fillRect(left, top, Math.max(width > 3 ? width - 0.5 : width, 1), EVENT_HEIGHT - 1);
      context.globalAlpha = 1;
      if (isLit) {
        context.strokeStyle = ink;
        context.strokeRect(left - 1, top - 1, Math.max(width, 1) + 2, EVENT_HEIGHT + 1);
      }
      if (width >= NARROWEST_NAMED_PIXELS) {
        context.fillStyle = "#1c2330";
        context.fillText(fitted(context, event.name, Math.floor(width) - 8), left + 4, top + EVENT_HEIGHT / 2);
      }
    }
  }

  draw() {
    this.range = span.shown();
    this.width = this.plot.clientWidth;
    Object.assign(this.canvas, { width: this.width * devicePixelRatio, height: this.height * devicePixelRatio });
    Object.assign(this.canvas.style, { width: "100%", height: this.height + "px" });
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    this.drawAxis(context);
    const hasOthers = this.lanes.some((lane) => lane.process !== this.lanes[0].process);
    for (const lane of this.lanes) {
      const role = lane.isBuild ? "Build" : (lane.isDevice ? "Device" : "Host") + (hasOthers ? ", " + lane.process : "");
      context.fillStyle = themeColour("rule");
      context.fillRect(0, lane.top - LANE_GAP / 2, this.width - PLOT_RIGHT, 1);
      context.fillStyle = themeColour("ink");
      context.fillText(fitted(context, role, PLOT_LEFT - 8), 0, lane.top + EVENT_HEIGHT / 2);
      context.fillStyle = themeColour("faint");
      context.fillText(fitted(context, lane.name, PLOT_LEFT - 8), 0, lane.top + 1.4 * EVENT_HEIGHT);
      this.drawEvents(context, lane);
    }
  }

  // What took most time within the span. The host's compiles and waits would crowd out the kernels.
  list() {
    const { from, to } = this.range;
    const inside = this.events.filter((event) => span.overlaps(event.from, event.to));
    const longestOf = (side) => [...groupBy(side, (event) => `${event.kind} ${event.name}`).values()]
      .map((events) => ({ events, ns: sumOf(events, (event) => Math.min(event.to, to) - Math.max(event.from, from)) }))
      .sort((left, right) => right.ns - left.ns)
      .slice(0, MOST_NAMES_LISTED);
    const rows = [false, true]
      .flatMap((isDevice) => longestOf(inside.filter((event) => event.isDevice === isDevice)))
      .map(({ events, ns }) =>
        [element("span", {}, swatch(eventColour(events[0])), events[0].kind), events[0].name, inUnit(events.length), inUnit(ns, "ns")]);
    this.legend.replaceChildren(plainTable(["kind", "name", "events", "time"], 2, rows));
  }
}
