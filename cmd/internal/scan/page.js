"use strict";

// These bound the document, whatever the size of the fleet.
const rowsPerPage = 50;
const findingsShown = 3;
const hostnamesShown = 3;

const byID = id => document.getElementById(id);
const form = document.querySelector("form");
const causes = [...document.querySelectorAll(".cause")].map(cause => cause.dataset);
const rows = JSON.parse(byID("data").textContent).map(row => ({ hostnames: [], findings: [], ...row }));
let pageNumber = 0;

// Searching

function textOf(row) {
  row.text ??= [
    row.cluster, row.object, row.writer, ...row.hostnames,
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

// A term matches its word, the hostname in that word, or a wildcard that covers the hostname.
function termsOf(words) {
  return words.toLowerCase().split(/\s+/).filter(Boolean).map(word => {
    const hostname = hostnameIn(word);
    return { word, hostname, wildcard: hostname.replace(/^[^.]+/, "*") };
  });
}

const mentions = (text, term) => text.includes(term.word) || text.includes(term.hostname);

const rowFilters = {
  "": () => true,
  ready: row => row.ready,
  unready: row => row.stored && !row.ready,
  expired: row => row.expired,
};

const findingFilters = {
  findings: () => true,
  tenant: finding => finding.tenantActs || causes[finding.cause].actor === "Tenants",
  platform: finding => causes[finding.cause].actor === "Platform",
};

// findingsOf gives those that the filters ask for. A fault that several clusters show is listed once.
function findingsOf(row, { show, cluster }) {
  if (show in rowFilters) return row.findings;
  const wanted = findingFilters[show] ?? (finding => finding.cause === Number(show));
  return row.findings.filter(finding => wanted(finding) && (cluster || !finding.repeat));
}

function matches(row, filters) {
  const { cluster, show, terms } = filters;
  if (cluster && row.cluster !== cluster) return false;
  const wanted = show in rowFilters ? rowFilters[show](row) : findingsOf(row, filters).length > 0;
  return wanted && terms.every(term => mentions(textOf(row), term) || row.hostnames.includes(term.wildcard));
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

function drawTenantText(finding) {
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
  details.open = Boolean(finding.tenantActs);
  return details;
}

function drawFinding(finding) {
  const { verdict, reason, actor } = causes[finding.cause];
  const who = actor === "Tenants" ? "the tenant must act" : "the platform must act";
  const unnamed = finding.hostname && !finding.messages[0].includes(finding.hostname);
  const remarks = [who, unnamed && finding.hostname, finding.remarks].filter(Boolean).join("; ");
  return element("div", "finding " + verdict,
    element("p", "", element("b", "tint", verdict + " " + reason), " ", element("span", "faint", remarks)),
    ...finding.messages.map(message => element("p", "message", message)),
    finding.tenant && drawTenantText(finding));
}

function stateOf(row) {
  if (!row.stored) return "";
  if (row.ready) return row.expired ? "Marked Ready" : "Ready";
  return "Not Ready";
}

function drawRow(row, filters) {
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
      findings.length === 0 && row.expired && element("p", "", "The platform must act: find out why it was not renewed."),
      ...abridge(findings, findingsShown, finding => isSought(finding.hostname ?? ""), drawFinding)));
}

const count = (n, noun) => n.toLocaleString("en") + " " + noun + (n === 1 ? "" : "s");

function draw() {
  const filters = Object.fromEntries(new FormData(form));
  filters.terms = termsOf(filters.words);
  sorted[filters.sort] ??= [...rows].sort(orders[filters.sort]);
  const found = sorted[filters.sort].filter(row => matches(row, filters));
  const lastPage = Math.max(0, Math.ceil(found.length / rowsPerPage) - 1);
  pageNumber = Math.min(pageNumber, lastPage);
  const first = pageNumber * rowsPerPage;
  const visible = found.slice(first, first + rowsPerPage);
  byID("rows").replaceChildren(...visible.map(row => drawRow(row, filters)));

  const findings = found.reduce((sum, row) => sum + findingsOf(row, filters).length, 0);
  let shown = count(found.length, "row") + " with " + count(findings, "finding") + ".";
  if (found.length < rows.length) shown += " The filters hide " + count(rows.length - found.length, "row") + ".";
  if (lastPage > 0) shown += " These are rows " + (first + 1) + " to " + (first + visible.length) + ".";
  byID("shown").textContent = shown;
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
  for (const field of form.querySelectorAll("[name]")) {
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
form.oninput = () => {
  pageNumber = 0;
  draw();
  history.replaceState(null, "", address());
};
form.onsubmit = event => event.preventDefault();
byID("clear").onclick = () => {
  form.reset();
  form.oninput();
};
byID("previous").onclick = () => turnPage(-1);
byID("next").onclick = () => turnPage(1);
window.onhashchange = () => {
  if (location.hash !== address()) apply(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
};
window.onhashchange();
if (location.hash.length > 1) jumpToList();
