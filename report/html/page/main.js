// Lays the page out, from the answer down to the raw tables.

function showHeading() {
  document.title = "perfshim: " + run.title;
  const tiles = run.headlines.map((headline) =>
    element("div", { className: "tile" }, element("b", {}, inUnit(headline.value, headline.unit)), headline.title));
  document.querySelector("header").append(
    element("div", { className: "title" }, element("h1", {}, run.title), element("p", { className: "note code" }, run.command)),
    element("div", { className: "tiles" }, ...tiles),
    ...run.problems.map((problem) => element("p", { className: "problem" }, problem)),
  );
}

function showOverTime() {
  const parent = section("over-time", "Over time");
  parent.append(note("Drag across a chart to look at a span of time; double-click to go back." +
    (run.process_count > 1 ? " Times count from the start of the first process." : "")));
  if (run.steps.length > 0) {
    parts.lanes = new Lanes(parent);
  }
  if (run.timelines.length > 0) {
    parts.memory = new MemoryView(parent);
  }
  if (run.trace.lanes.length > 0) {
    parts.lanes ??= new Lanes(parent);
  }
}

function showPage() {
  showHeading();
  const findings = timelessSection("findings", "Findings");
  const lines = timelessSection("lines", "Lines");
  const source = run.lines && timelessSection("source", "Source");
  if (flameMeasures.length > 0) {
    parts.flame = new FlameGraph(timelessSection("flame-graph", "Flame graph"));
  }
  if (run.lines) {
    parts.source = new SourceView(source);
    fillLines(lines);
  } else {
    lines.append(note("No cost is known by a line of yours. A compiled program needs -g, or --debug-dir; " +
      "--own says which code is yours."));
  }
  if (run.timelines.length > 0 || run.trace.lanes.length > 0 || run.steps.length > 0) {
    showOverTime();
  }
  showSweeps();
  showHistograms();
  showHeatMaps();
  showSummary();
  parts.tables = showTables();
  fillFindings(findings);
  if (parts.memory || parts.lanes) {
    showSpanBar();
    span.choose(null);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => span.choose(span.chosen);
  }
}

showPage();
