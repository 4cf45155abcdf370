// The findings as cards, each with links to its evidence.

// By a finding's kind: the flame graph's measures, as TABLE.COLUMN, a chart, and tables.
const KEPT = ["heap_stacks.kept_bytes", "heap_stacks.live_bytes", "mmap_stacks.live_bytes"];
const AT_PEAK = ["heap_stacks.at_peak_bytes", "mmap_stacks.resident_bytes", "mmap_stacks.at_peak_bytes"];
const EVIDENCE = {
  allocation_churn: { measures: ["heap_stacks.allocations", "heap_stacks.requested_bytes"], tables: ["heap_sizes"] },
  benchmark_failed: { tables: ["benchmarks"] },
  build_cache: { chart: "lanes", tables: ["steps"] },
  build_cores: { chart: "lanes", tables: ["steps"] },
  build_memory: { tables: ["steps"] },
  costly_header: { tables: ["compile_items"] },
  died: { chart: "memory", tables: ["process", "open_waits"] },
  died_compiling: { tables: ["compiles"] },
  gpu_busy: { measures: ["gpu_launch_stacks.total_ns"], chart: "device", tables: ["gpu_kernels"] },
  gpu_errors: { tables: ["gpu_calls"] },
  gpu_idle: { measures: ["gpu_idle_stacks.total_ns"], chart: "device", tables: ["gpu_idle"] },
  gpu_unused: { tables: ["gpu_calls"] },
  heap_buildup: { measures: AT_PEAK, chart: "memory" },
  heap_growth: { measures: KEPT, chart: "memory" },
  heap_peak: { measures: ["heap_stacks.at_peak_bytes"], chart: "memory" },
  heap_untouched: { measures: ["heap_stacks.at_peak_bytes"], chart: "memory" },
  memory_limit: { measures: AT_PEAK, chart: "memory" },
  mpi_straggler: { measures: ["cpu_stacks.cpu_ns"], chart: "lanes", tables: ["functions", "slowest_calls"] },
  pattern_unmatched: { tables: ["function_patterns"] },
  rank_skew: { measures: ["cpu_stacks.cpu_ns"], chart: "lanes", tables: ["process"] },
  recompiles: { chart: "lanes", tables: ["compiles"] },
  register_spills: { tables: ["kernel_code"] },
  repeated_compiles: { chart: "lanes", tables: ["compiles"] },
  rss_above_heap: { measures: ["mmap_stacks.resident_bytes"], chart: "memory", tables: ["mapped_files"] },
  rss_rise: { measures: ["cpu_stacks.rss_rise_bytes"], chart: "memory" },
  shared_memory: { chart: "memory", tables: ["shared_mappings"] },
  slow_compile: { chart: "lanes", tables: ["compiles"] },
  slow_function: { chart: "lanes", tables: ["functions", "region_functions", "slowest_calls"] },
  slow_step: { chart: "lanes", tables: ["steps"] },
  step_failed: { tables: ["steps"] },
  stuck_on_lock: { tables: ["open_waits"] },
  time_spent: { measures: ["cpu_stacks.cpu_ns", "wait_stacks.wait_ns"] },
};
const EVIDENCE_OF_OTHER_KINDS = { tables: ["process"] };

// The first process that its text names, if any. A longer name may start with a shorter one.
function processNamedBy(finding) {
  const text = [finding.headline, ...finding.evidence].join("\n");
  return [...processStarts.keys()]
    .filter((name) => text.includes(name))
    .sort((left, right) => text.indexOf(left) - text.indexOf(right) || right.length - left.length)[0];
}

function evidenceLinks(finding) {
  const { measures = [], chart, tables = [] } = EVIDENCE[finding.kind] ?? EVIDENCE_OF_OTHER_KINDS;
  const place = finding.path ? finding : null;
  const links = [];
  if (place && parts.source?.has(place)) {
    links.push(link("Source", () => parts.source.show(place)));
  }
  for (const measure of parts.flame?.measuresFor(measures, place) ?? []) {
    links.push(link("Flame graph: " + measure.title, () => parts.flame.show(measure, place)));
  }
  if (chart === "memory" && parts.memory) {
    links.push(link("Memory over time", () => parts.memory.show(place, processNamedBy(finding))));
  }
  if ((chart === "lanes" && parts.lanes) || (chart === "device" && parts.lanes?.hasDevice)) {
    links.push(link("Lanes", () => parts.lanes.box));
  }
  for (const name of tables.filter((each) => parts.tables.has(each))) {
    links.push(link("Table: " + name, () => parts.tables.get(name).reveal()));
  }
  return links;
}

function findingCard(finding) {
  const source = finding.source === null ? null : element("div", { className: "quoted code" },
    element("span", { className: "line-number" }, finding.line), element("span", {}, ...highlightLine(finding.source, finding.path)));
  return element("article", { className: `finding ${finding.level}-level` },
    element("h3", {}, finding.headline),
    source,
    finding.advice ? element("p", { className: "advice" }, finding.advice) : null,
    element("ul", {}, ...finding.evidence.map((line) => element("li", {}, line))),
    element("div", { className: "evidence" }, ...evidenceLinks(finding)));
}

// What perfshim could not see belongs beside what it found.
function warningsCard(warnings) {
  const items = warnings.map((warning) =>
    element("li", {}, `${warning.collector}: ${warning.message}`, warning.count > 1 ? ` (${inUnit(warning.count)} times)` : ""));
  return element("article", { id: "warnings", className: "finding advice-level" },
    element("h3", {}, "Some things were dropped, capped or turned off"), element("ul", { className: "scroll" }, ...items));
}

// The section is made first and filled last, when the parts that it links to are there.
function fillFindings(parent) {
  parent.append(...run.findings.map(findingCard));
  if (run.findings.length === 0) {
    parent.append(note("Nothing stands out in this run."));
  }
  // A pattern may have matched in another process; the finding `pattern_unmatched` knows.
  const warnings = rowsOf(run.tables.warnings)
    .filter((warning) => warning.collector !== "functions" || !warning.message.includes(" matched no function "));
  if (warnings.length > 0) {
    parent.append(warningsCard(warnings));
  }
}
