// Builds the page from its data. Text from a registry or a model only ever becomes a text node.
"use strict";

const $ = (id) => document.getElementById(id);
const { report, entries, verdict, usage } = JSON.parse($("data").textContent);
const form = $("filters");
const isModel = "model" in report;
const byName = new Map(report.ops.map((op) => [op.name, op]));

// Rows are made as they scroll into view, so that a search over thousands of ops draws only these.
const ROWS_AT_ONCE = 60;
const STATUSES = {
  lowered: "On XLA, by its own lowering",
  decomposed: "On XLA, through other entries",
  view: "It only changes geometry",
  read: "It gives a number, and is no fallback",
  partial: "On the host for some arguments",
  host: "On the host",
  python: "It needs no entry under Python, but an archive cannot call it",
  excluded: "Left out on purpose",
  missing: "It has no entry",
};
const OUTCOMES = { on_xla: "on XLA", may_fall_back: "may fall back", falls_back: "falls back", missing: "no entry" };
const isAten = (op) => op.name.startsWith("aten::");
const GROUPS = {
  "Core ATen": (op) => op.core,
  "Not composite": (op) => isAten(op) && !op.composite,
  Composite: (op) => op.composite,
  "All of ATen": isAten,
  "Outside ATen": (op) => !isAten(op),
  "Needs Python": (op) => op.needs_python,
  "Entries only": (op) => op.entry,
};
const severity = (op) => Object.keys(STATUSES).indexOf(op.status);
const leavesXla = (op) => op.sites?.some((site) => site.outcome !== "on_xla") ?? false;
const workloads = (op) => (op.usage ? op.usage.dispatched + op.usage.exported : 0);
const ranks = new Map(report.missing_by_use.map((name, place) => [name, place]));
const rank = (op) => ranks.get(op.name) ?? -1;
const byUse = (a, b) => workloads(b) - workloads(a) || (b.usage?.opinfo ?? 0) - (a.usage?.opinfo ?? 0) || b.core - a.core || rank(a) - rank(b);
const ORDERS = {
  "": isModel ? (a, b) => leavesXla(b) - leavesXla(a) || b.calls - a.calls : byUse,
  name: () => 0,
  status: (a, b) => severity(b) - severity(a) || byUse(a, b),
};

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}
const span = (className, ...children) => make("span", { className }, ...children);
const list = (items) => items.length > 0 && make("ul", {}, items.map((item) => make("li", {}, item)));
const joined = (items, separator) => items.flatMap((item, index) => (index ? [separator, item] : [item]));
const badge = (status) => (status ? span(`status ${status}`, status) : "not listed");
const number = (count) => count.toLocaleString("en");
const dtypes = (op) => op.source && (op.dtypes.join(", ") || "not limited");

function link(name) {
  const code = make("code", {}, name);
  return byName.has(name) ? make("a", { href: `#${new URLSearchParams({ search: name, open: name })}` }, code) : code;
}

// The chart

function bar(group, filter) {
  const segments = Object.keys(STATUSES).filter((status) => group.statuses[status] > 0).map((status) => {
    const title = `${group.name}: ${number(group.statuses[status])} ${status}`;
    const onclick = () => (location.hash = new URLSearchParams({ ...filter, status }));
    const segment = make("button", { className: status, type: "button", title, ariaLabel: title, onclick });
    segment.style.flex = `${group.statuses[status]} 0 0`;
    return segment;
  });
  return make("div", { className: "bar" }, segments);
}

function drawTotals() {
  const share = (group) => `${number(group.on_xla)} of ${number(group.total)}`;
  for (const group of report.totals.filter((group) => group.total > 0)) {
    const percent = make("strong", {}, `${Math.floor((100 * group.on_xla) / group.total)}%`);
    const chart = bar(group, group.name in GROUPS ? { group: group.name } : {});
    const note = make("p", { className: "note" }, `Of the ${group.of}.`);
    $("totals").append(make("div", {}, make("h2", {}, group.name), percent, span("share", `${share(group)} always on XLA`), chart, note));
  }
  for (const group of report.families) {
    const label = make("p", {}, span("", group.name), span("share", share(group)));
    $("families").append(make("div", {}, label, bar(group, { family: group.name })));
    $("family-note").textContent = `Always on XLA, of the ${group.of}.`;
  }
}

function drawChanges(changes) {
  const worseFirst = changes.toSorted((a, b) => (b.direction === "worse") - (a.direction === "worse"));
  const items = worseFirst.map((change) => [
    link(change.name), " ", badge(change.before), " → ", badge(change.after), span("tag", change.direction), " ", change.notes.join(" "),
  ]);
  $("changes").append(make("h2", {}, "Changes since the baseline"), list(items) || "No op changed.");
  $("changes").hidden = false;
}

// One op

const TOKENS = {
  yaml: /(?<comment>(?<=^|\s)#.*)|(?<keyword>(?<=^[ -]*)\w+(?=:(?: |$)))|(?<string>"[^"\n]*")|(?<number>\b\d[\d.]*\b)/gm,
  rust: /(?<comment>\/\/.*)|(?<string>"(?:\\.|[^"\\])*")|(?<keyword>\b(?:as|else|fn|for|if|impl|in|let|match|mod|mut|pub|return|static|struct|use)\b)|(?<number>\b\d[\d.]*\b)/g,
};

function listing(title, language, code) {
  const pre = make("pre", { className: language, tabIndex: 0 });
  let end = 0;
  for (const match of code.matchAll(TOKENS[language])) {
    const kind = Object.keys(match.groups).find((kind) => match.groups[kind] !== undefined);
    pre.append(code.slice(end, match.index), span(kind, match[0]));
    end = match.index + match[0].length;
  }
  pre.append(code.slice(end));
  return make("div", {}, make("h3", {}, title), pre);
}

function site({ calls, line, module, outcome }) {
  const place = (word, name) => (name ? [` ${word} `, make("code", {}, name)] : []);
  return [calls === 1 ? "1 call" : `${calls} calls`, ...place("from", line), ...place("in", module), span("tag", OUTCOMES[outcome])];
}

function detail(op) {
  const entry = entries[op.derived_from ?? op.name];
  const forms = report.ops.filter((form) => form.derived_from === op.name).map((form) => link(form.name));
  const facts = {
    Schema: op.schema && make("code", {}, op.schema),
    Reason: op.reason,
    Chain: op.chain.length > 0 && joined([op.name, ...op.chain].map(link), " → "),
    Called: op.sites && list(op.sites.map(site)),
    Sizes: entry?.signature?.length > 0 && entry.signature.map((line) => make("div", {}, make("code", {}, line))),
    Rules: entry?.rules?.join(" "),
    "Sampled on": op.sampled_dtypes.join(", "),
    "Derived from": op.derived_from && link(op.derived_from),
    "Derived forms": forms.length > 0 && joined(forms, ", "),
    "Reached through": op.reach && (op.reach.through ?? "torch.ops alone, as far as is known"),
    Use: !op.source && op.usage && `Workloads that dispatch it: ${op.usage.dispatched}, that export it: ${op.usage.exported}. OpInfo entries: ${op.usage.opinfo}.`,
  };
  const rows = Object.entries(facts).filter(([, fact]) => fact).flatMap(([label, fact]) => [make("dt", {}, label), make("dd", {}, fact)]);
  const listings = entry?.yaml && [listing(`Entry, at ${op.source}`, "yaml", entry.yaml), entry.rust && listing("Generated Rust", "rust", entry.rust)];
  return make("div", { className: "detail" }, make("dl", {}, rows), listings && make("div", { className: "listings" }, listings));
}

function row(op, isOpen) {
  const outcomes = op.status === "partial" ? (op.sites ?? []).map((site) => OUTCOMES[site.outcome]) : [];
  const tags = [op.core && "core", op.composite && "composite", op.needs_python && "needs Python", ...new Set(outcomes)];
  const cells = [
    span("", span("name", op.name), tags.filter(Boolean).map((tag) => span("tag", tag))),
    badge(op.status),
    span("", op.storage?.replace("_", " ")),
    span("", dtypes(op)),
    span("figure", op.source && op.samples),
    span("figure", isModel ? op.calls : op.usage && `${workloads(op)} · ${op.usage.opinfo}`),
    span("source", op.source),
  ];
  const element = make("details", { className: "op" }, make("summary", { className: "columns", title: op.name }, cells));
  element.addEventListener("toggle", () => element.append(detail(op)), { once: true });
  element.open = isOpen;
  return element;
}

// Search and filters. The address holds them, so that a view can be linked to and gone back to.

// `torch.ops.aten.add.Tensor` and `aten::add.Tensor` are one name.
const searchable = (text) => text.toLowerCase().replaceAll("torch.ops.", "").replaceAll("::", ".").replace(/\.default\b/g, "");
const words = new Map(report.ops.map((op) => {
  const places = (op.sites ?? []).flatMap((site) => [site.module, site.line]);
  return [op, searchable([op.name, op.reason, op.source, ...places].join(" "))];
}));
let shown = [];

function drawMore(open) {
  const drawn = $("ops").childElementCount;
  $("ops").append(...shown.slice(drawn, drawn + ROWS_AT_ONCE).map((op) => row(op, op.name === open)));
  $("more").hidden = $("ops").childElementCount === shown.length;
}

function drawOps(open) {
  const state = new FormData(form);
  const search = searchable(state.get("search").trim());
  const terms = search.split(/\s+/);
  const statuses = state.getAll("status");
  const is = (op, key) => !state.get(key) || op[key] === state.get(key);
  const inGroup = GROUPS[state.get("group")] ?? (() => true);
  const found = report.ops.filter((op) => terms.every((term) => words.get(op).includes(term)) && is(op, "family") && is(op, "storage") && inGroup(op));
  for (const label of $("statuses").children) {
    label.lastChild.textContent = number(found.filter((op) => op.status === label.control.value).length);
  }
  shown = found.filter((op) => statuses.length === 0 || statuses.includes(op.status)).sort(ORDERS[state.get("order") ?? ""]);
  // An op that was named exactly comes first.
  const named = shown.findIndex((op) => words.get(op).startsWith(`${search} `) || words.get(op).startsWith(`aten.${search} `));
  if (named > 0) shown.unshift(...shown.splice(named, 1));
  $("count").textContent = `${number(shown.length)} of ${number(report.ops.length)} ops`;
  $("nothing").hidden = shown.length > 0;
  $("ops").replaceChildren();
  drawMore(open);
}

function followAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const control of form.querySelectorAll("input, select")) {
    if (control.type === "checkbox") control.checked = state.getAll("status").includes(control.value);
    else control.value = state.get(control.name) ?? "";
  }
  drawOps(state.get("open"));
}

function connectFilters() {
  for (const [value, title] of Object.entries(STATUSES)) {
    const box = make("input", { type: "checkbox", name: "status", value });
    $("statuses").append(make("label", { title }, box, badge(value), make("small", {})));
  }
  form.elements.group.append(...Object.keys(GROUPS).map((name) => new Option(name, name)));
  form.elements.family.append(...report.families.map(({ name }) => new Option(name, name)));
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    drawOps();
    history.replaceState(null, "", `#${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
  };
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === form.elements.search) return;
    event.preventDefault();
    form.elements.search.focus();
  });
  $("more").onclick = () => drawMore();
  new IntersectionObserver(([more]) => more.isIntersecting && drawMore(), { rootMargin: "600px" }).observe($("more"));
}

if (isModel) document.title = `opwright coverage: ${report.model}`;
$("subject").textContent = isModel ? `${report.model}: ${verdict}` : `Where each operator of PyTorch ${report.pytorch} runs`;
$("use-title").textContent = isModel ? "Calls" : "Use";
$("usage").textContent = isModel ? "" : `${usage} The column shows the sum of the first two, and then the third.`;
drawTotals();
if (report.changes) drawChanges(report.changes);
connectFilters();
followAddress();
