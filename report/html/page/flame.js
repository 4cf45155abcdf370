// The flame graph, with its root at the top. A graph's `nodes` are [parent, label, ...totals], one
// total for each measure; a parent comes before its children, and node 0 is the whole. Each of its
// `labels` is [name] or [name, a shorter one to draw].

const FRAME_HEIGHT = 20;
const NARROWEST_SHARE = 0.001;

function flameTree(graph, measure) {
  const nodes = graph.nodes.map(([parent, label, ...totals]) => ({
    parentIndex: parent,
    label: graph.labels[label][0],
    brief: graph.labels[label].at(-1),
    value: totals[measure],
    children: [],
  }));
  for (const node of nodes.slice(1).filter((each) => each.value > 0)) {
    node.parent = nodes[node.parentIndex];
    node.parent.children.push(node);
  }
  for (const node of nodes) {
    node.children.sort((left, right) => right.value - left.value);
  }
  return nodes[0];
}

function frameColour(label) {
  let hash = 0;
  for (const character of label) {
    hash = (hash * 31 + character.codePointAt(0)) % 997;
  }
  const isPython = /\.pyw?:\d+\)$/.test(label);
  return `hsl(${(isPython ? 140 : 14) + (hash % 34)} ${isPython ? 45 : 85}% ${72 + (hash % 9)}%)`;
}

// A match inside a match is not counted again.
function matchedValue(node, matches) {
  if (node.parent && matches(node)) {
    return node.value;
  }
  return node.children.reduce((sum, child) => sum + matchedValue(child, matches), 0);
}

class FlameGraph {
  constructor(parent, graphs) {
    this.views = graphs.flatMap((graph) =>
      graph.measures.map((measure, index) => ({ graph, index, ...measure })),
    ).filter((view) => view.graph.nodes[0][2 + view.index] > 0);
    this.choices = this.views.filter((view) => !view.graph.has_internals);
    this.choice = chooser("Show", this.choices.map((view) => view.title), () => this.load());
    this.search = element("input", { type: "search", placeholder: "Search", oninput: () => this.draw() });
    this.internals = element("input", { type: "checkbox", onchange: () => this.load() });
    const internals = element("label", {}, this.internals, " interpreter internals");
    const reset = element("button", { onclick: () => this.zoom(this.root) }, "Reset zoom");
    this.status = element("span", { className: "note status" });
    this.frames = element("div", { className: "flame" });
    const controls = element("div", { className: "controls" }, this.choice.label, this.search, reset,
      this.choices.length < this.views.length ? internals : null, this.status);
    parent.append(controls, element("div", { className: "scroll" }, this.frames));
    this.load();
  }

  load() {
    const chosen = this.choices[this.choice.select.value];
    const unfolded = this.views.find((view) => view.title === chosen.title && view.graph.has_internals);
    this.view = (this.internals.checked && unfolded) || chosen;
    this.root = flameTree(this.view.graph, this.view.index);
    this.zoom(this.root);
  }

  zoom(node) {
    this.focus = node;
    this.draw();
  }

  describe(value) {
    return `${inUnit(value, this.view.unit)}, ${inUnit((100 * value) / this.root.value, "percent")}`;
  }

  matches(node) {
    const wanted = this.search.value.trim().toLowerCase();
    return wanted !== "" && node.label.toLowerCase().includes(wanted);
  }

  addFrame(node, depth, left, width) {
    const frame = element("div", {
      className: "frame",
      title: node.label + "\n" + this.describe(node.value),
      tabIndex: 0,
      onclick: () => this.zoom(node),
      onkeydown: (event) => event.key === "Enter" && this.zoom(node),
    }, node.parent ? node.brief : "all: " + inUnit(node.value, this.view.unit));
    frame.classList.toggle("match", Boolean(node.parent) && this.matches(node));
    Object.assign(frame.style, {
      top: depth * FRAME_HEIGHT + "px",
      left: 100 * left + "%",
      width: 100 * width + "%",
      background: frameColour(node.label),
    });
    this.frames.append(frame);
    this.deepest = Math.max(this.deepest, depth);
    return frame;
  }

  addSubtree(node, depth, left) {
    const width = node.value / this.focus.value;
    if (width < NARROWEST_SHARE) {
      return;
    }
    this.addFrame(node, depth, left, width);
    for (const child of node.children) {
      this.addSubtree(child, depth + 1, left);
      left += child.value / this.focus.value;
    }
  }

  draw() {
    this.frames.replaceChildren();
    this.deepest = 0;
    const above = [];
    for (let node = this.focus.parent; node; node = node.parent) {
      above.unshift(node);
    }
    above.forEach((node, depth) => this.addFrame(node, depth, 0, 1).classList.add("above"));
    this.addSubtree(this.focus, above.length, 0);
    this.frames.style.height = (this.deepest + 1) * FRAME_HEIGHT + "px";
    const matched = matchedValue(this.root, (node) => this.matches(node));
    this.status.textContent = this.search.value.trim() ? "Matches: " + this.describe(matched) : "Click a frame to zoom.";
  }
}

function showFlameGraph(run) {
  if (run.flame_graphs.some((graph) => graph.nodes[0].slice(2).some((total) => total > 0))) {
    const parent = section("flame-graph", "Flame graph");
    new FlameGraph(parent, run.flame_graphs);
    parent.append(note("The heap's stacks are estimates from samples." +
      (run.process_count > 1 ? " All processes are added up, though they peak at different times." : "")));
  }
}
