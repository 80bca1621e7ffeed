// The moderators' page. What users wrote only ever goes into text nodes.
const $ = id => document.getElementById(id);
const POLL_MS = 3000, MOST_COUNTED = 10000, SHOWN = 30;
const READING_MS = 250; // a key that comes sooner after a post appears was meant for the one before
const FIELD = "input:not([type=checkbox])";
const VIEWS = { waiting: "waiting", flagged: "flagged by the model", removed: "removed", restored: "allowed by a moderator" };
const STATES = { review: "Held for review", flag: "Flagged", allow: "Allowed" };
const RULINGS = { review: "Sent to review", flag: "Removed", allow: "Allowed" };
const CAPS = { self_harm: "It is not hidden, because its writer may need help.", quoted: "The worst of it is in a quotation." };

let view = "waiting", filters = {}, skip = 0, posts = [], selected = null, selectedAt = 0;
let copies = { posts: [], all: [] }; // of the selected post
let loads = 0, saving = null, unreachable = false;
const undoable = [], notes = new Map(), revealed = new Set(), visited = new Set();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const button = (label, onclick, className = "") => element("button", { type: "button", onclick, className }, label);
const isolated = text => element("bdi", {}, text);
const several = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

function ago(time) {
  const minutes = Math.max(0, Math.floor((Date.now() - new Date(time)) / 60000));
  if (minutes < 120) return minutes ? `${minutes} min ago` : "just now";
  return minutes < 2880 ? `${Math.floor(minutes / 60)} hours ago` : `${Math.floor(minutes / 1440)} days ago`;
}

function say(message, alert = false) {
  $("status").textContent = message;
  $("status").parentElement.className = alert ? "alert" : "";
  $("undo").hidden = !undoable.length;
}

// Return the route's answer. If there is none, say why and return null.
async function ask(route, query = {}, body = undefined) {
  const key = sessionStorage.getItem("key");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key.replace(/[^!-~]/g, "?")}` }) };
  try {
    const method = body ? "POST" : "GET";
    const answer = await fetch(`api/${route}?${new URLSearchParams(query)}`, { method, headers, body: JSON.stringify(body) });
    const signedOut = answer.status === 401;
    if (signedOut && $("login").hidden) queueMicrotask(() => $("key").focus());
    $("login").hidden = !signedOut;
    $("logout").hidden = signedOut || !key;
    document.querySelector("main").hidden = signedOut;
    if (answer.ok && unreachable) say("");
    unreachable = false;
    if (answer.ok) return await answer.json();
    say(signedOut && key ? "That key is not a moderator's." : await answer.text(), !signedOut || !!key);
  } catch {
    unreachable = true;
    say("The desk does not answer. Check any ruling that you have just made.", true);
  }
  return null;
}

function textOf({ pieces }, tag = "p") {
  const marked = pieces.map((piece, index) => (index % 2 ? element("mark", {}, piece) : piece));
  return element(tag, { className: "text", dir: "auto" }, ...marked);
}

function filterLink(name, value) {
  const apply = () => {
    $("filters").elements[name].value = value;
    $("filtering").open = true;
    $("filters").requestSubmit();
  };
  return value ? [" · ", button(isolated(name === "author" ? value : `${name} ${value}`), apply, "link")] : [];
}

function about(post) {
  const state = post.ruling ? `${RULINGS[post.decision]} by ${post.ruling.moderator ?? "a moderator"}` : STATES[post.decision];
  const urgent = post.urgent && post.state === "waiting" ? [element("span", { className: "urgent" }, "Urgent"), " "] : [];
  const links = ["author", "channel", "thread"].flatMap(name => filterLink(name, post[name]));
  return element("p", { className: "about" }, ...urgent, isolated(state), ` · ${ago(post.posted_at)} · `, isolated(post.id), ...links);
}

function record({ record }) {
  const counts = Object.entries(VIEWS).filter(([state]) => record?.[state]).map(([state, words]) => `${record[state]} ${words}`);
  return counts.length && element("p", { className: "record" }, `This author's posts: ${counts.join(", ")}.`);
}

function actions(post) {
  const note = element("input", { id: "note", ariaLabel: "Note", placeholder: "Note (n)", maxLength: 2000, autocomplete: "off" });
  note.value = notes.get(post.id) ?? "";
  note.oninput = () => notes.set(post.id, note.value);
  const raid = copies.all.length && `Remove with ${several(copies.all.length, "copy", "copies")} (x)`;
  return element("div", { className: "actions" },
    button("Allow (a)", KEYS.a), button("Remove (r)", KEYS.r, "remove"), raid && button(raid, KEYS.x, "remove"),
    $("blur").checked && button("Show (v)", KEYS.v), note);
}

function card(post) {
  const chosen = post.id === selected, shown = post.fields.flatMap(field => [
    post.fields.length > 1 && element("p", { className: "about" }, field.field),
    textOf(field),
    field.suggestion && element("p", {}, "Suggested to the author: ", textOf({ pieces: [field.suggestion] }, "bdi")),
  ]);
  const rules = post.rules.map(rule => element("p", {}, isolated(rule.description), " ",
    element("span", { className: "about" }, rule.name + (rule.score === null ? "" : ` ${rule.score.toFixed(2)}`))));
  const alike = chosen && copies.posts.length && element("div", { className: "copies" }, "Among its copies:",
    ...copies.posts.filter(copy => copy.fields.length).map(copy => textOf(copy.fields[0], "div")));
  const article = element("article", { tabIndex: -1, onclick: () => select(post.id) },
    about(post), post.stale && element("p", { className: "urgent" }, "This post has changed or left this view. Press j."), ...shown, !post.fields.length && element("p", {}, "Its verdict does not hold its text."), ...rules,
    CAPS[post.capped_by] && element("p", {}, CAPS[post.capped_by]),
    post.ruling?.note && element("p", {}, "Note: ", isolated(post.ruling.note)),
    record(post), chosen && post.verdict_id && actions(post), alike);
  article.classList.toggle("selected", chosen);
  article.classList.toggle("revealed", revealed.has(post.id));
  return article;
}

// Only the cards that have changed are replaced, so that focus and selected text stay where they are.
function draw() {
  if (view === "log") return;
  const old = [...$("posts").children], typing = document.activeElement.id === "note";
  const cards = posts.map(card).map(made => old.find(kept => kept.outerHTML === made.outerHTML) ?? made);
  old.filter(kept => !cards.includes(kept)).forEach(kept => kept.remove());
  cards.forEach((made, index) => $("posts").children[index] === made || $("posts").insertBefore(made, $("posts").children[index] ?? null));
  if (typing) ($("note") ?? $("id")).focus();
}

async function select(id, again = false) {
  if (id === selected && !again) return;
  [selected, selectedAt, copies] = [id, performance.now(), { posts: [], all: [] }];
  visited.add(id);
  draw();
  const article = document.querySelector(".selected");
  // Taking the focus from a field would turn the next letters into rulings.
  if (!document.activeElement.matches(FIELD)) article?.focus({ preventScroll: true });
  article?.scrollIntoView({ block: "nearest" });
  await Promise.all([fetchText(), fetchCopies()]);
}

const current = () => posts.find(post => post.id === selected);

async function fetchText() {
  const post = current(), whole = post && !post.fields.length && await ask("post", { id: post.id });
  if (whole && whole.verdict_id === current()?.verdict_id) current().fields = whole.fields;
  draw();
}

async function fetchCopies() {
  const post = current(), found = post && !post.ruling && await ask("copies", { id: post.id });
  if (found && post.id === selected) copies = found;
  draw();
}

async function drawLog() {
  const lines = await ask("log", { moderator: filters.moderator ?? "", skip });
  if (!lines || view !== "log") return;
  const row = (tag, ...cells) => element("tr", {}, ...cells.map(cell => element(tag, {}, cell)));
  const rows = lines.map(line => row("td", new Date(line.at).toLocaleString(), isolated(line.moderator ?? "-"),
    line.undoes ? "Undone" : RULINGS[line.decision], line.id && button(isolated(line.id), () => find(line.id), "link"), isolated(line.note)));
  $("count").textContent = "Who ruled what";
  $("posts").replaceChildren(element("table", {}, row("th", "When", "Who", "Ruling", "Post", "Note"), ...rows),
    lines.length ? button("Earlier", () => showView("log", skip + lines.length)) : "There is nothing more.");
}

// Fetch the view again. The selected post keeps its place and its revision, so that a key never rules on another.
async function load() {
  if (!(view in VIEWS)) return;
  const mine = ++loads, seen = current();
  const answer = await ask("queue", { state: view, skip, ...filters, ...(seen && { selected: seen.id }) });
  if (!answer || mine !== loads || seen !== current()) return;
  const place = posts.indexOf(seen), changed = seen && answer.selected_revision !== seen.revision;
  if (changed) Object.assign(seen, { stale: true }, answer.selected_revision === null && { fields: [], ruling: null });
  posts = answer.posts.map(post => (post.id === selected && seen && (changed || !post.fields.length) ? seen : post));
  if (seen && !current()) posts.splice(place, 0, seen);
  const count = answer.count.toLocaleString("en") + (answer.count >= MOST_COUNTED ? " or more" : "");
  $("who").textContent = answer.moderator;
  $("count").textContent = answer.count || view !== "waiting" ? `${count} ${VIEWS[view]}` : "Nothing is waiting";
  document.title = view === "waiting" ? `(${count}) Tonedown desk` : "Tonedown desk";
  $("more").hidden = answer.count <= skip + SHOWN;
  drawBulk(answer.all.map(post => (post.id === selected && changed ? seen : post)));
  if (!current()) select(posts[0]?.id ?? null);
  draw();
}

function drawBulk(all) {
  $("bulk").hidden = all.length < 2;
  for (const [id, verb, decision] of [["allow-all", "Allow", "allow"], ["remove-all", "Remove", "flag"]]) {
    Object.assign($(id), { textContent: `${verb} all ${all.length}`, onclick: () => rule(all, decision) });
  }
}

function showView(name, from = 0) {
  [view, skip, posts, selected] = [name, from, [], null];
  loads++;
  document.querySelectorAll("[data-view]").forEach(tab => (tab.ariaCurrent = String(tab.dataset.view === name)));
  $("posts").replaceChildren();
  $("more").hidden = true;
  drawBulk([]);
  return name === "log" ? drawLog() : load();
}

async function find(id) {
  showView("post");
  $("count").textContent = "Looking it up…";
  const mine = loads, post = await ask("post", { id });
  if (mine !== loads) return;
  $("count").textContent = post ? "One post" : "Not found";
  posts = post ? [post] : [];
  await select(post?.id ?? null);
}

function conflict(changed, count) {
  const [{ ruling, decision } = {}] = changed;
  if (count > 1) return `${count} posts were ruled on, edited or deleted meanwhile, and are left as they are.`;
  if (!changed.length) return "This post has been deleted meanwhile.";
  const what = ruling ? `${RULINGS[decision]} by ${ruling.moderator ?? "a moderator"} meanwhile` : "This post has changed meanwhile";
  return `${what}, so nothing was done. Rule again to overrule, or go on with j.`;
}

async function send(rulings, note) {
  loads++;
  say("Saving…");
  saving = ask("rulings", {}, { rulings, note });
  const answer = await saving;
  saving = null;
  return answer;
}

// An urgent post that has come meanwhile goes before the next in line.
function following(place, ruled) {
  const left = post => !ruled.has(post.id) && !post.stale;
  const urgent = view === "waiting" && posts.find(post => left(post) && post.urgent && !visited.has(post.id));
  return urgent || (posts.slice(place).find(left) ?? posts.find(left));
}

async function rule(targets, decision) {
  if (saving) return say("The last ruling is still being saved, so nothing was done.", true);
  const id = selected, from = view, before = new Map(targets.map(post => [post.id, post.decision]));
  const rulings = targets.map(({ id, verdict_id, revision }) => ({ id, verdict_id, revision, decision }));
  const answer = await send(rulings, before.has(id) ? notes.get(id) : undefined);
  if (!answer) return;
  const refused = targets.length - answer.ruled.length, changed = answer.changed.find(post => post.id === id);
  if (answer.ruled.length) {
    undoable.push(answer.ruled.map(post => ({ ...post, decision: before.get(post.id), undoes: post.ruling_id })));
  }
  if (answer.ruled.some(post => post.id === id)) notes.delete(id);
  const done = answer.ruled.length ? `${RULINGS[decision]} ${several(answer.ruled.length, "post")}. ` : "";
  say(done + (refused ? conflict(answer.changed, refused) : ""), refused > 0);
  if (view === "post") return selected === id && find(id);
  if (view !== from) return;
  const next = changed ?? (before.has(selected) ? following(posts.indexOf(current()), before) : current());
  posts = posts.map(post => (post.id === changed?.id ? changed : post)).filter(post => post === changed || !before.has(post.id));
  select(next?.id ?? null, !!changed);
  draw();
  load();
}

async function undo() {
  while (saving) await saving.then(() => new Promise(resolve => setTimeout(resolve)));
  const rulings = undoable.at(-1), answer = rulings && await send(rulings);
  if (!answer) return;
  undoable.pop();
  for (const earlier of undoable.flat()) earlier.revision = answer.ruled.find(post => post.id === earlier.id)?.revision ?? earlier.revision;
  const refused = rulings.length - answer.ruled.length, { id } = rulings[0];
  say(refused ? conflict(answer.changed, refused) : `Undone for ${several(rulings.length, "post")}.`, refused > 0);
  if (view in VIEWS) await showView(view, skip);
  return posts.some(post => post.id === id) && view in VIEWS ? select(id) : find(id);
}

function move(step) {
  const next = posts[posts.indexOf(current()) + step];
  if (next) select(next.id).then(load);
  else if (step > 0 && view in VIEWS) showView(view, $("more").hidden ? 0 : skip + SHOWN);
}

function setBlur(on) {
  localStorage.setItem("blur", on ? "on" : "");
  document.body.classList.toggle("blurred", ($("blur").checked = on));
  revealed.clear();
  draw();
}

const onCurrent = action => event => {
  event.stopPropagation();
  if (current()?.verdict_id && !event.repeat && performance.now() - selectedAt > READING_MS) action(current());
};
const KEYS = {
  a: onCurrent(post => rule([post], "allow")),
  r: onCurrent(post => rule([post], "flag")),
  x: onCurrent(post => rule([post, ...copies.all], "flag")),
  v: onCurrent(post => { revealed.delete(post.id) || revealed.add(post.id); draw(); }),
  n: () => $("note")?.focus(),
  u: event => event.repeat || undo(),
  j: () => move(1),
  k: () => move(-1),
  b: () => setBlur(!$("blur").checked),
  "/": () => $("id").select(),
};

document.onkeydown = event => {
  if (event.target.matches(FIELD)) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.id === "note")) event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[event.key](event);
  }
};

function onSubmit(id, action) {
  $(id).onsubmit = event => {
    event.preventDefault();
    document.activeElement.blur();
    action();
  };
}

onSubmit("login", () => { sessionStorage.setItem("key", $("key").value.trim()); $("key").value = ""; say(""); showView("waiting"); });
onSubmit("search", () => find($("id").value.trim()));
onSubmit("filters", () => {
  filters = Object.fromEntries([...new FormData($("filters"))].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));
  showView(view === "post" ? "waiting" : view);
});
$("filters").onreset = () => setTimeout(() => $("filters").requestSubmit());
$("logout").onclick = () => { sessionStorage.clear(); location.reload(); };
$("blur").onchange = () => setBlur($("blur").checked);
$("undo").onclick = undo;
$("more").onclick = () => showView(view, skip + SHOWN);
document.querySelectorAll("[data-view]").forEach(tab => (tab.onclick = () => showView(tab.dataset.view)));
setBlur(!!localStorage.getItem("blur"));
showView("waiting");
setInterval(() => saving || document.hidden || !$("login").hidden || load(), POLL_MS);
