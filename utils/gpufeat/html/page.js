// Lays out the page's contents, block by block. Text enters the document only
// as text nodes.
"use strict";

const MAX_TABS = 8;
const MIN_HEADINGS_FOR_MENU = 3;

/** By anchor, a function that shows that choice. */
const showChoice = new Map();

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) made.append(child);
  return made;
}

function button(label, onclick) {
  return Object.assign(element("button", "", label), { onclick });
}

function card(title, ...children) {
  const caption = title ? [element("div", "caption", title)] : [];
  return element("div", "card", ...caption, ...children);
}

function follow(anchor) {
  if (!showChoice.has(anchor)) return;
  history.pushState(null, "", "#" + encodeURIComponent(anchor));
  showChoice.get(anchor)();
}

function figuresOf({ figures }) {
  return element("div", "figures", ...figures.map((figure) =>
    card("", element("div", "muted", figure.label),
      element("div", "value", figure.value),
      element("div", "muted", figure.detail))));
}

function listingOf({ file, lines }) {
  const table = element("table", "listing");
  const addRow = (className, ...cells) => table.append(element("tr", className, ...cells));
  const blank = () => element("td");
  let previous = Infinity;
  for (const [number, text, share, notes, remark] of lines) {
    if (number > previous + 1) addRow("", blank(), blank(), element("td", "number", "⋮"));
    previous = number;
    const percent = Math.round(100 * share);
    const cost = element("td", "share", percent ? percent + "%" : share ? "<1%" : "");
    cost.style.setProperty("--share", percent + "%");
    addRow(remark ? "costly" : "", cost, element("td", "remark", remark),
      element("td", "number", number), element("td", "", text));
    for (const note of notes) addRow("", blank(), blank(), blank(), element("td", "note", note));
  }
  const view = element("div", "scroll source", table);
  // A long listing opens at its costliest line.
  requestAnimationFrame(() => {
    const most = lines.reduce((best, line, i) => (line[2] > lines[best][2] ? i : best), 0);
    view.scrollTop = table.querySelectorAll(".share")[most]?.offsetTop - view.clientHeight / 2;
  });
  return card(file, view);
}

function choicesOf({ pages }, depth) {
  const shown = element("div");
  const tabs = pages.length > MAX_TABS ? [] : pages.map((page, i) => button(page.title, () => show(i)));
  const list = element("select");
  list.ariaLabel = "Show";
  list.onchange = () => show(list.selectedIndex);
  const whole = element("div", "choices", element("div", "bar", ...(tabs.length ? tabs : [list])), shown);
  function show(index) {
    list.selectedIndex = index;
    tabs.forEach((tab, i) => (tab.ariaPressed = i === index));
    forgetPlots(shown);
    shown.replaceChildren();
    layOut(pages[index].blocks, shown, depth + 1);
  }
  pages.forEach((page, i) => {
    list.append(new Option(page.title));
    if (page.anchor)
      showChoice.set(page.anchor, () => {
        show(i);
        whole.scrollIntoView();
      });
  });
  if (!pages.length) return "";
  show(0);
  return whole;
}

const makers = {
  heading: ({ text }, depth) => element(depth ? "h3" : "h2", "", text),
  text: ({ text }) => element("p", "", text),
  list: ({ items }) => element("ul", "", ...items.map((item) => element("li", "", item))),
  figures: figuresOf,
  table: tableOf,
  plot: plotOf,
  listing: listingOf,
  choices: choicesOf,
};

function layOut(blocks, parent, depth) {
  for (const block of blocks) {
    const isPlot = block.kind === "plot";
    if (isPlot && parent.lastChild?.className !== "plots") parent.append(element("div", "plots"));
    (isPlot ? parent.lastChild : parent).append(makers[block.kind](block, depth));
  }
}

function menuOf(main) {
  const headings = [...main.querySelectorAll("h2")];
  if (headings.length < MIN_HEADINGS_FOR_MENU) return "";
  return element("nav", "", ...headings.map((heading) => {
    heading.id = heading.textContent.toLowerCase().replace(/\W+/g, "-");
    return Object.assign(element("a", "", heading.textContent), { href: "#" + heading.id });
  }));
}

/** It starts as the system has it, and follows the system when that changes. */
function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const classes = document.documentElement.classList;
  const toggle = button("", () => choose(!classes.contains("dark")));
  function choose(dark) {
    classes.toggle("dark", dark);
    toggle.textContent = dark ? "Light" : "Dark";
    redrawPlots();
  }
  system.onchange = () => choose(system.matches);
  choose(system.matches);
  return toggle;
}

function start() {
  const contents = JSON.parse(document.getElementById("contents").textContent);
  document.title = contents.title;
  const main = element("main");
  const theme = themeButton();
  layOut(contents.blocks, main, 0);
  document.body.append(element("header", "", element("h1", "", contents.title), menuOf(main), theme), main);
  window.onhashchange = () => showChoice.get(decodeURIComponent(location.hash.slice(1)))?.();
  window.onhashchange();
}

start();
