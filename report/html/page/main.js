// Lays the page out from the run that is embedded in it.

function showHeading(run) {
  document.title = "perfshim: " + run.title;
  const tiles = run.headlines.map((headline) =>
    element("div", { className: "tile" }, element("b", {}, inUnit(headline.value, headline.unit)), headline.title));
  document.querySelector("header").append(
    element("h1", {}, run.title),
    element("p", { className: "note code" }, run.command),
    ...run.problems.map((problem) => element("p", { className: "problem" }, problem)),
    element("div", { className: "tiles" }, ...tiles),
  );
}

function showFindings(run) {
  if (run.findings.length === 0) {
    return;
  }
  section("findings", "Findings").append(...run.findings.map((finding) =>
    element("div", { className: "finding " + finding.level + "-level" }, element("b", {}, finding.headline),
      element("div", { className: "code" }, finding.evidence.join("\n")))));
}

function showSummary(run) {
  section("summary", "Summary").append(element("pre", {}, run.summary));
}

const embedded = JSON.parse(document.getElementById("run").textContent);
for (const show of [showHeading, showFindings, showTimelines, showFlameGraph, showSummary, showHistograms, showHeatMaps, showTables]) {
  show(embedded);
}
