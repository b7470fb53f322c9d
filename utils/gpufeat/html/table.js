// A table that sorts by any column. A long one shows a page of rows at a time,
// and has a filter. An empty column is left out.
"use strict";

const ROWS_PER_PAGE = 15;
const LONG_CELL_CHARACTERS = 32;
const UNITS = new Map(Object.entries({
  ns: 1e-9, µs: 1e-6, ms: 1e-3, min: 60, h: 3600,
  k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15,
  KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40,
}));
const alphabet = new Intl.Collator("en", { numeric: true });

/** The value of "3 ms", "+12%", "<1%", "2 TB/s" or "1.5 to 2 ms"; else NaN. */
function amountOf(text) {
  const match = /^(<?)([-+]?\d+\.?\d*(?:e[-+]?\d+)?)(?: to [\d.]+)?(?:[%x×]|(?: ([^\s\d]+).*))?$/.exec(text);
  if (!match) return NaN;
  const unit = (match[3] ?? "").replace(/^([kMGTP])(B|flop|op)(\/s)?$/i, "$1");
  return match[2] * (match[1] ? 0.5 : 1) * (UNITS.get(unit) ?? 1);
}

const isBlank = (text) => !text || text === "-";

function tableOf({ title, columns, rows }) {
  const used = columns.map((_, i) => !rows.length || rows.some((row) => row.cells[i]));
  const ofUsed = (cells) => cells.filter((_, i) => used[i]);
  columns = ofUsed(columns);
  rows = rows.map((row) => ({ ...row, cells: ofUsed(row.cells) }));
  const holdsAmounts = columns.map((_, i) => {
    const texts = rows.map((row) => row.cells[i]).filter((text) => !isBlank(text));
    return texts.length > 0 && texts.every((text) => !isNaN(amountOf(text)));
  });
  const headers = columns.map((name, i) =>
    element("th", holdsAmounts[i] ? "amount" : "", button(name, () => sortBy(i))));
  const head = element("thead", "", element("tr", "", ...headers));
  const table = element("table", "sheet");
  const filter = Object.assign(element("input"), {
    type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput: () => show(0),
  });
  const place = element("span", "muted");
  const back = button("Previous", () => show(first - ROWS_PER_PAGE));
  const next = button("Next", () => show(first + ROWS_PER_PAGE));
  let first = 0;

  /** Amounts start with the largest. Blanks stay at the end. */
  function sortBy(i) {
    const was = headers[i].ariaSort;
    const descending = was ? was === "ascending" : holdsAmounts[i];
    for (const header of headers) header.ariaSort = null;
    headers[i].ariaSort = descending ? "descending" : "ascending";
    const keyed = rows.map((row) => ({ row, text: row.cells[i] ?? "", amount: amountOf(row.cells[i]) }));
    keyed.sort((a, b) => isBlank(a.text) - isBlank(b.text) ||
      (descending ? -1 : 1) * (a.amount - b.amount || alphabet.compare(a.text, b.text)));
    rows = keyed.map(({ row }) => row);
    show(0);
  }

  function bodyOf({ cells, notes, link }) {
    const line = element("tr", "", ...cells.map((text, i) =>
      element("td", holdsAmounts[i] ? "amount" : text.length > LONG_CELL_CHARACTERS ? "long" : "", text)));
    const body = element("tbody", link ? "linked" : "", line);
    if (notes.length)
      body.append(element("tr", "",
        Object.assign(element("td", "muted", notes.join("\n")), { colSpan: columns.length })));
    if (link) {
      line.firstChild.replaceChildren(Object.assign(element("a", "", cells[0]), { href: "#" + link }));
      body.onclick = (event) => {
        event.preventDefault();
        follow(link);
      };
    }
    return body;
  }

  function show(from) {
    first = from;
    const wanted = filter.value.toLowerCase();
    const kept = rows.filter((row) => row.cells.some((text) => text.toLowerCase().includes(wanted)));
    const end = Math.min(kept.length, first + ROWS_PER_PAGE);
    table.replaceChildren(head, ...kept.slice(first, end).map(bodyOf));
    place.textContent = kept.length ? `${first + 1} to ${end} of ${kept.length}` : "No row matches";
    back.disabled = first === 0;
    next.disabled = end === kept.length;
  }

  show(0);
  const controls = rows.length > ROWS_PER_PAGE ? element("div", "bar", filter, place, back, next) : "";
  return card(title, controls, element("div", "scroll", table));
}
