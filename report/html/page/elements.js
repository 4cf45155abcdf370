// Building blocks. Text from the run reaches the page only as text nodes and attribute values.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null));
  return made;
}

function section(id, title) {
  const made = element("section", { id }, element("h2", {}, title));
  document.querySelector("main").append(made);
  document.querySelector("nav").append(element("a", { href: "#" + id }, title));
  return made;
}

function note(text) {
  return element("p", { className: "note" }, text);
}

// A labelled list of choices; `value` is the index of the chosen one.
function chooser(name, titles, onChange) {
  const options = titles.map((title, index) => element("option", { value: index }, title));
  const select = element("select", { name, onchange: onChange }, ...options);
  return { select, label: element("label", {}, name + " ", select) };
}

function scaled(value, step, units) {
  let unit = 0;
  while (Math.abs(value) >= step && unit < units.length - 1) {
    value /= step;
    unit++;
  }
  const digits = Math.abs(value) >= 1000 ? 4 : 3;
  return Number(value.toPrecision(digits)) + " " + units[unit];
}

function inUnit(value, unit) {
  if (unit === "bytes") {
    return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
  }
  if (unit === "ns") {
    return scaled(value, 1000, ["ns", "\u00b5s", "ms", "s"]);
  }
  if (unit === "percent") {
    return value.toFixed(1) + "%";
  }
  return value.toLocaleString("en-US", { maximumSignificantDigits: Number.isInteger(value) ? 21 : 4 });
}

// The rows of a table as objects; none if the run lacks the table.
function rowsOf(table) {
  if (!table) {
    return [];
  }
  const names = table.columns.map((column) => column.name);
  return table.rows.map((row) => Object.fromEntries(names.map((name, i) => [name, row[i]])));
}

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) {
      groups.set(key, []);
    }
    groups.get(key).push(row);
  }
  return groups;
}
