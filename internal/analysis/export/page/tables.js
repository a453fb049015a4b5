
const UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "KiB": 2 ** 10, "MiB": 2 ** 20, "GiB": 2 ** 30, "TiB": 2 ** 40};

// Returns the amount at the start of a cell, or NaN. That of a work size is the number of its items.
function amountOf(text) {
  const [, number, unit] = /^~?([\d.]+(?:x\d+)*)(?:%|$| (\S+))/.exec(text) ?? [];
  return number ? number.split("x").reduce((product, side) => product * side, UNITS[unit] ?? 1) : NaN;
}

// Lets a click on a heading sort by its column: amounts with the largest first, and words from A. A second click turns that round.
// Each row is in a tbody of its own, with those that break it down.
function makeSortable(table) {
  const headings = [...table.tHead.rows[0].cells], words = new Intl.Collator("en", {numeric: true});
  headings.forEach((heading, column) => {
    heading.onclick = () => {
      const rows = [...table.tBodies].map(body => ({body, text: body.rows[0].cells[column].textContent}));
      const filled = rows.filter(row => row.text), isAmount = column > 0 && filled.some(row => amountOf(row.text) >= 0);
      const was = heading.getAttribute("aria-sort"), descends = was ? was === "ascending" : isAmount;
      const order = (a, b) => (isAmount && amountOf(a.text) - amountOf(b.text)) || words.compare(a.text, b.text);
      filled.sort((a, b) => descends ? order(b, a) : order(a, b));
      table.append(...[...filled, ...rows.filter(row => !row.text)].map(row => row.body));
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    };
  });
}

// Lets the arrow keys move between the rows of a list, and Enter act as a click.
function makeWalkable(list) {
  list.onkeydown = event => {
    const rows = [...list.querySelectorAll("[tabindex]")], at = rows.indexOf(event.target);
    const next = rows[{ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1}[event.key]];
    if (next) next.focus();
    else if (event.key === "Enter" && at >= 0) rows[at].click();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
}
