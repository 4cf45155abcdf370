// A benchmark's rate or time against one of its arguments, with a line for each combination of the others.

const SWEEP_MEASURES = [
  { column: "gflop_per_s", title: "GFLOP/s", unit: "" },
  { column: "gb_per_s", title: "GB/s", unit: "" },
  { column: "mean_ns", title: "Mean time", unit: "ns" },
];
const SWEEP_DASHES = [[], [7, 4], [2, 3], [10, 3, 2, 3]];
const MOST_SWEEP_LINES = 32;
const MOST_SWEEP_AXES = 64;
const MOST_SWEEP_TICKS = 16;
const LONGEST_SWEEP_LABEL = 80;

function numberIn(text) {
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) && Number.isFinite(Number(text)) ? Number(text) : null;
}

// The arguments that take two numbers or more, those with the most first.
function sweepAxes(points) {
  const numeric = points.flatMap((point) => [...point.arguments]).filter(([, text]) => numberIn(text) !== null);
  return [...groupBy(numeric, ([name]) => name)]
    .map(([name, pairs]) => ({ name, count: new Set(pairs.map(([, text]) => Number(text))).size }))
    .filter((axis) => axis.count > 1)
    .sort((left, right) => right.count - left.count)
    .slice(0, MOST_SWEEP_AXES)
    .map((axis) => axis.name);
}

// A label leaves out the arguments on which all points agree.
function sweepLines(points, axis, column) {
  const differs = (name) => points.some((point) => point.arguments.get(name) !== points[0].arguments.get(name));
  const names = [...new Set(points.flatMap((point) => [...point.arguments.keys()]))];
  const varying = new Map(names.filter((name) => name !== axis && differs(name)).map((name, nth) => [name, nth]));
  const othersOf = (point) => [...point.arguments].filter(([name]) => varying.has(name))
    .sort(([left], [right]) => varying.get(left) - varying.get(right));
  return [...groupBy(points, (point) => JSON.stringify(othersOf(point))).values()].map((line) => ({
    label: othersOf(line[0]).map((pair) => pair.join("=")).join(", ") || "no other argument",
    data: line.map((point) => ({ x: Number(point.arguments.get(axis)), y: point[column], hasFailed: point.verdict === "failed" }))
      .sort((left, right) => left.x - right.x),
  })).sort((left, right) => naturalOrder(left.label, right.label));
}

// Sizes that double would crowd at the left of a linear axis.
function sweepScale(axis, lines) {
  const values = [...new Set(lines.flatMap((line) => line.data.map((point) => point.x)))].sort((left, right) => left - right);
  const grows = values[0] > 0 && values.length > 2 && values.at(-1) - values.at(-2) >= 4 * (values[1] - values[0]);
  return {
    type: grows ? "logarithmic" : "linear",
    min: values[0],
    max: values.at(-1),
    title: { display: true, text: axis + (grows ? " (logarithmic)" : "") },
    ticks: { callback: (value) => inUnit(value) },
    afterBuildTicks: (scale) => values.length <= MOST_SWEEP_TICKS && (scale.ticks = values.map((value) => ({ value }))),
  };
}

function drawSweep(draw, lines, axis, measure) {
  const datasets = lines.map(({ label, data }, nth) => ({
    label: label.length > LONGEST_SWEEP_LABEL ? label.slice(0, LONGEST_SWEEP_LABEL) + "\u2026" : label,
    data,
    borderColor: HOLDER_COLOURS[nth % HOLDER_COLOURS.length],
    backgroundColor: HOLDER_COLOURS[nth % HOLDER_COLOURS.length],
    borderDash: SWEEP_DASHES[Math.floor(nth / HOLDER_COLOURS.length)],
    borderWidth: 2,
    clip: 8,
    pointStyle: data.map((point) => (point.hasFailed ? "crossRot" : "circle")),
    pointRadius: data.map((point) => (point.hasFailed ? 8 : 3)),
  }));
  draw("line", { datasets }, {
    interaction: { mode: "nearest", intersect: false },
    scales: {
      x: sweepScale(axis, lines),
      y: { beginAtZero: true, title: { display: true, text: measure.title }, ticks: { callback: (value) => inUnit(value, measure.unit) } },
    },
    plugins: {
      legend: { display: lines.length > 1, labels: { boxWidth: 24, boxHeight: 0 } },
      tooltip: {
        callbacks: {
          title: (items) => (items.length > 0 ? `${axis}=${items[0].raw.x}` : ""),
          label: (item) => (lines.length > 1 ? item.dataset.label + ": " : "") + inUnit(item.raw.y, measure.unit) +
            (item.raw.hasFailed ? " (failed)" : ""),
        },
      },
    },
  });
}

function showSweeps() {
  const timed = run.sweep.points.filter((point) => point.mean_ns !== null)
    .map((point) => ({ ...point, arguments: new Map(point.arguments) }));
  const sweeps = [...groupBy(timed, (point) => point.path ?? "")]
    .map(([path, points]) => ({ path, points, axes: sweepAxes(points) }))
    .filter((sweep) => sweep.axes.length > 0);
  if (sweeps.length === 0) {
    return;
  }
  const parent = timelessSection("benchmarks", "Benchmarks");
  const [bar, remark] = [controls(), note("")];
  parent.append(bar, remark);
  const draw = chartIn(parent).draw;
  const choose = () => {
    const { points, axes } = sweeps[region.select.value];
    const measures = SWEEP_MEASURES.filter((measure) => points.some((point) => point[measure.column] !== null));
    const redraw = () => {
      const [axis, measure] = [axes[against.select.value], measures[shown.select.value]];
      const known = points.filter((point) => numberIn(point.arguments.get(axis)) !== null && point[measure.column] !== null);
      const lines = sweepLines(known, axis, measure.column);
      drawSweep(draw, lines.slice(0, MOST_SWEEP_LINES), axis, measure);
      remark.textContent = [
        lines.length > MOST_SWEEP_LINES && `The first ${MOST_SWEEP_LINES} of ${inUnit(lines.length)} lines are drawn.`,
        known.length < points.length && `Not drawn, for lack of either figure: ${counted(points.length - known.length, "row")}.`,
        run.sweep.left_out > 0 && `Only in the CSV: ${counted(run.sweep.left_out, "row")}.`,
        known.some((point) => point.verdict === "failed") && "A cross marks a failed verdict.",
      ].filter(Boolean).join(" ");
    };
    const shown = chooser("Plot", measures.map((measure) => measure.title), redraw);
    const against = chooser("Against", axes, redraw);
    bar.replaceChildren(region.label, shown.label, against.label);
    redraw();
  };
  const region = chooser("Region", sweeps.map((sweep) => sweep.path), () => {
    choose();
    region.select.focus();
  });
  choose();
}
