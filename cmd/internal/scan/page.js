"use strict";

// These bound the document, whatever the size of the fleet.
const rowsPerPage = 50;
const rowsPrinted = 2000;
const findingsShown = 3;
const hostnamesShown = 3;

const byID = id => document.getElementById(id);
const form = document.querySelector("form");
const causes = [...document.querySelectorAll(".cause")].map(cause => cause.dataset);
const rows = JSON.parse(byID("data").textContent).map(row => ({ hostnames: [], findings: [], ...row }));
let pageNumber = 0;

// Searching

function stateOf(row) {
  if (!row.stored) return "";
  if (row.ready) return row.expired ? "Marked Ready" : "Ready";
  return "Not Ready";
}

function textOf(row) {
  row.text ??= [
    row.cluster, row.object, row.writer, row.expiry, ...row.hostnames,
    ...row.findings.flatMap(f => [causes[f.cause].reason, f.hostname, f.remarks, ...f.messages]),
  ].join(" ").toLowerCase();
  return row.text;
}

// hostnameIn finds the name in a pasted URL, or in a name with a port or a final dot.
function hostnameIn(word) {
  try {
    const { hostname } = new URL(word.includes("://") ? word : "https://" + word);
    return hostname.includes(".") ? hostname.replace(/\.$/, "") : word;
  } catch {
    return word;
  }
}

const hasVerdict = verdict => row => row.verdict === verdict || row.findings.some(f => causes[f.cause].verdict === verdict);

// states are both filters and words to search for. As text, "ready" would find what is not.
const states = new Map(Object.entries({
  ready: row => row.ready,
  unready: row => row.stored && !row.ready,
  expired: row => row.expired,
  fail: hasVerdict("Fail"),
  warn: hasVerdict("Warn"),
  unknown: hasVerdict("Unknown"),
}));

// A term matches its word, the hostname in that word, or a wildcard that covers the hostname.
// Quotes and commas come with names that are pasted from a ticket or from YAML.
function termsOf(words) {
  return words.toLowerCase().replace(/\bnot[\s-]*ready\b/g, "unready").split(/[\s,;"'`“”‘’<>()[\]]+/).filter(Boolean).map(word => {
    const hostname = hostnameIn(word);
    return { word, hostname, wildcard: hostname.replace(/^[^.]+/, "*"), isName: hostname.includes(".") };
  });
}

const mentions = (text, term) => text.includes(term.word) || text.includes(term.hostname);
const isFor = (row, term) => row.hostnames.includes(term.hostname) || (term.isName && row.hostnames.includes(term.wildcard));

// search gives the rows that have any of the names, and all of the other terms.
// Rows for exactly such a name come before those that only mention it.
function search(candidates, terms) {
  const { names = [], others = [] } = Object.groupBy(terms, term => term.isName ? "names" : "others");
  const has = (row, term) => states.has(term.word) ? states.get(term.word)(row) : isFor(row, term) || mentions(textOf(row), term);
  const found = candidates.filter(row => others.every(term => has(row, term)) && (!names.length || names.some(term => has(row, term))));
  const exact = new Set(found.filter(row => names.some(term => isFor(row, term))));
  return { found: [...exact, ...found.filter(row => !exact.has(row))], exact };
}

const findingFilters = {
  findings: () => true,
  tenant: finding => finding.tenantActs || causes[finding.cause].actor === "Tenants",
  platform: finding => causes[finding.cause].actor === "Platform",
};

// rowFilter returns nothing for a choice that is about findings.
function rowFilter(show) {
  if (!show) return () => true;
  if (show.startsWith("bar")) return row => row.notAfter && "bar" + (row.bar ?? 0) === show;
  return states.get(show);
}

// findingsOf gives those that the filters ask for. A fault that several clusters show is listed once.
function findingsOf(row, { show, cluster }) {
  if (rowFilter(show)) return row.findings;
  const wanted = findingFilters[show] ?? (finding => finding.cause === Number(show));
  return row.findings.filter(finding => wanted(finding) && (cluster || !finding.repeat));
}

function filter(candidates, filters) {
  const wanted = rowFilter(filters.show) ?? (row => findingsOf(row, filters).length > 0);
  return candidates.filter(row => (!filters.cluster || row.cluster === filters.cluster) && wanted(row));
}

const nameOf = row => row.hostnames[0] ?? row.object;
const expiryOf = row => row.notAfter ?? Number.MAX_SAFE_INTEGER;
const collator = new Intl.Collator("en", { numeric: true });
const orders = { expiry: (a, b) => expiryOf(a) - expiryOf(b), name: (a, b) => collator.compare(nameOf(a), nameOf(b)) };
const sorted = { "": rows };

// Drawing. Strings become text nodes, never markup.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// abridge draws the first few items, those searched for first, and a button for the rest.
function abridge(items, limit, isSought, drawItem) {
  const ordered = [...items.filter(isSought), ...items.filter(item => !isSought(item))];
  const nodes = ordered.slice(0, limit).map(drawItem);
  if (ordered.length <= limit) return nodes;
  const more = element("button", "more", "and " + (ordered.length - limit) + " more");
  more.onclick = () => {
    const rest = ordered.slice(limit).map(drawItem);
    more.replaceWith(...rest);
    rest[0].tabIndex = -1;
    rest[0].focus();
  };
  return [...nodes, more];
}

function drawTenantText(finding, open) {
  const text = element("blockquote", "", finding.tenant);
  const copy = element("button", "copy", "Copy");
  copy.setAttribute("aria-live", "polite");
  copy.onblur = () => { copy.textContent = "Copy"; };
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(finding.tenant);
      copy.textContent = "Copied";
    } catch { // a page served over plain HTTP has no clipboard
      getSelection().selectAllChildren(text);
      copy.textContent = "Selected: copy it";
    }
  };
  const details = element("details", "", element("summary", "", "Message for the tenant"), element("div", "letter", text, copy));
  details.open = open && Boolean(finding.tenantActs);
  return details;
}

function drawFinding(finding, open) {
  const { verdict, reason, actor } = causes[finding.cause];
  const who = actor === "Tenants" ? "the tenant must act" : "the platform must act";
  const unnamed = finding.hostname && !finding.messages[0].includes(finding.hostname);
  const remarks = [who, unnamed && finding.hostname, finding.remarks].filter(Boolean).join("; ");
  return element("div", "finding " + verdict,
    element("p", "", element("b", "tint", verdict + " " + reason), " ", element("span", "faint", remarks)),
    ...finding.messages.map(message => element("p", "message", message)),
    finding.tenant && drawTenantText(finding, open));
}

// drawRow opens the tenant's message unless the search was for another row's name.
function drawRow(row, filters, open) {
  const isSought = text => filters.terms.some(term => mentions(text.toLowerCase(), term));
  const findings = findingsOf(row, filters);
  const state = [stateOf(row), row.expiry].filter(Boolean).join(", ");
  const stateLine = state && element("p", row.expired || !findings.length ? "state tint" : "state", state);
  return element("li", "row " + row.verdict,
    element("div", "",
      ...abridge(row.hostnames, hostnamesShown, isSought, hostname => element("h3", "", hostname)),
      element("p", "object faint", row.object + " on " + row.cluster + (row.writer ? ", written by " + row.writer : "")),
      findings.length > 0 && stateLine),
    element("div", "",
      findings.length === 0 && stateLine,
      ...abridge(findings, findingsShown, finding => isSought(finding.hostname ?? ""), finding => drawFinding(finding, open))));
}

const count = (n, noun, plural = "s") => n.toLocaleString("en") + " " + noun + (n === 1 ? "" : plural);

const chosen = menu => menu.selectedOptions[0].dataset.label;

// countChoices puts in each menu how many rows each choice would list.
function countChoices(found, filters) {
  const label = (option, n) => { option.textContent = option.dataset.label + " (" + n.toLocaleString("en") + ")"; };
  const inCluster = Map.groupBy(found, row => row.cluster);
  for (const option of form.cluster.options) {
    label(option, filter(option.value ? inCluster.get(option.value) ?? [] : found, { ...filters, cluster: option.value }).length);
  }
  for (const option of form.show.options) label(option, filter(found, { ...filters, show: option.value }).length);
}

function draw(printing) {
  const filters = Object.fromEntries(new FormData(form));
  filters.terms = termsOf(filters.words);
  sorted[filters.sort] ??= [...rows].sort(orders[filters.sort]);
  const { found, exact } = search(sorted[filters.sort], filters.terms);
  const listed = filter(found, filters);
  const lastPage = Math.max(0, Math.ceil(listed.length / rowsPerPage) - 1);
  pageNumber = Math.min(pageNumber, lastPage);
  const first = printing ? 0 : pageNumber * rowsPerPage;
  const visible = listed.slice(first, first + (printing ? rowsPrinted : rowsPerPage));
  byID("rows").replaceChildren(...visible.map(row => drawRow(row, filters, exact.size === 0 || exact.has(row))));
  document.body.classList.toggle("searching", filters.terms.length > 0);
  countChoices(found, filters);

  const findings = listed.reduce((sum, row) => sum + findingsOf(row, filters).length, 0);
  const criteria = [filters.terms.length && "“" + filters.words.trim() + "”", filters.cluster && chosen(form.cluster), filters.show && chosen(form.show)];
  let shown = count(listed.length, "row") + " with " + count(findings, "finding") + ".";
  if (criteria.some(Boolean)) shown += " Of " + count(rows.length, "row") + ", filtered by: " + criteria.filter(Boolean).join("; ") + ".";
  if (visible.length < listed.length) shown += " These are rows " + (first + 1) + " to " + (first + visible.length) + ".";
  byID("shown").textContent = shown;
  byID("widen").hidden = filters.terms.length === 0 || found.length === listed.length;
  byID("widen").textContent = "Show " + count(found.length - listed.length, "more match", "es") + " that the menus hide";
  document.querySelector("nav").hidden = lastPage === 0;
  byID("previous").disabled = pageNumber === 0;
  byID("next").disabled = pageNumber === lastPage;
}

// The filters live in the address, so Back, a reload and a link all keep them.

function address() {
  const settings = [...new FormData(form), ["page", pageNumber > 0 && pageNumber + 1]];
  return "#" + new URLSearchParams(settings.filter(([, value]) => value));
}

function apply(settings) {
  for (const field of document.querySelectorAll("input, select")) {
    field.value = settings[field.name] ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  pageNumber = Math.max(0, parseInt(settings.page, 10) - 1) || 0;
  draw();
}

function jumpToList() {
  byID("list-title").focus({ preventScroll: true });
  byID("list-title").scrollIntoView();
}

function turnPage(by) {
  pageNumber += by;
  draw();
  jumpToList();
  history.replaceState(null, "", address());
}

for (const button of document.querySelectorAll("button[data-show]")) {
  button.onclick = () => {
    apply(button.dataset);
    location.hash = address(); // before the jump, so that Back returns to this button
    jumpToList();
  };
}

function refilter() {
  pageNumber = 0;
  draw();
  history.replaceState(null, "", address());
}

for (const option of document.querySelectorAll("option")) option.dataset.label = option.textContent;
document.oninput = refilter;
form.onsubmit = event => event.preventDefault();
byID("clear").onclick = () => {
  form.reset();
  refilter();
};
byID("widen").onclick = () => {
  form.cluster.value = form.show.value = "";
  refilter();
};
window.onbeforeprint = () => draw(true);
window.onafterprint = () => draw();
byID("previous").onclick = () => turnPage(-1);
byID("next").onclick = () => turnPage(1);
window.onhashchange = () => {
  if (location.hash !== address()) apply(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
};
window.onhashchange();
if (location.hash.length > 1 && !form.words.value) jumpToList();
