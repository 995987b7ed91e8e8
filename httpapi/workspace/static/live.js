// Keeps a page up to date. The server says when; the page fetches itself and swaps the parts marked
// data-live. It leaves alone what the owner is filling in, and moves nothing while they point at a control.

const settling = 600; // ms for which a button that has just appeared or moved takes no click
const slowPause = 5000; // ms between fetches of a page that reads from a network
const served = new WeakMap(); // each part's markup as the server sent it
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const slow = document.querySelector("[data-slow]") !== null;
let latest, stream, fetching, outdated, deferred, touching, catching;

function adopt(part) {
  served.set(part, part.outerHTML);
  for (const time of part.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
  return part;
}

const copy = (part) => adopt(document.importNode(part, true));

const edited = (field) => field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;

const inUse = (part) => part.querySelector("[aria-busy]") !== null ||
  [...part.querySelectorAll("input, textarea")].some((field) => edited(field) || field === document.activeElement);

// place tells one control in one spot from any other, also across a swap.
function place(control) {
  const { left, top } = control.getBoundingClientRect();
  return [control.closest("article")?.id, control.form?.action, control.href, control.name, control.textContent, Math.round(left), Math.round(top)].join();
}

const controls = "main :is(button, .button, input:not([type=hidden]))";

// Touch screens keep :hover on whatever was tapped last, so only a real pointer aims.
const aimedAt = () => touching ? null : document.querySelector(`${controls}:hover`);

function swap(part, fresh, aim) {
  if (served.get(part) === fresh.outerHTML) return;
  if (inUse(part)) {
    deferred = true;
    return;
  }
  const focused = part.contains(document.activeElement) && document.activeElement;
  const open = [...part.querySelectorAll("details")].map((details) => details.open);
  const next = copy(fresh);
  next.querySelectorAll("details").forEach((details, i) => { details.open = open[i] ?? details.open; });
  // The old part is only hidden for the trial, so that it stays under the pointer if the new one will not do.
  part.after(next);
  part.hidden = true;
  const moved = aim && ![...document.querySelectorAll(controls)].some((control) => place(control) === aim);
  part.hidden = false;
  (moved ? next : part).remove();
  deferred ||= moved;
  if (focused && !moved) [...next.querySelectorAll("a, button, summary")].find((control) => control.textContent === focused.textContent)?.focus({ preventScroll: true });
}

// While the owner aims, what has gone is dimmed in place and what is new goes to the end.
function reconcile(list, fresh, aim) {
  const wanted = new Map([...fresh.children].map((item) => [item.id, item]));
  for (const item of [...list.children]) {
    if (wanted.has(item.id) && !item.matches(".gone")) {
      swap(item, wanted.get(item.id), aim);
    } else if (aim) {
      item.classList.add("gone");
      for (const control of item.querySelectorAll("input, button")) control.disabled = true;
      deferred = true;
    } else {
      item.remove();
    }
  }
  let before = null;
  for (const item of [...wanted.values()].reverse()) {
    const present = document.getElementById(item.id);
    if (present && present.nextElementSibling !== before && !aim && !list.contains(document.activeElement)) list.insertBefore(present, before);
    deferred ||= Boolean(aim && !present);
    before = present ?? list.insertBefore(copy(item), aim ? null : before);
  }
}

function patch() {
  const buttons = () => [...document.querySelectorAll("main form button, .bar button:not(.freeze)")];
  const places = new Set(buttons().map(place));
  const aim = aimedAt() && place(aimedAt());
  deferred = false;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = latest.getElementById(part.id);
    if (fresh && part.dataset.live === "list") reconcile(part, fresh, aim);
    else if (fresh) swap(part, fresh, aim);
  }
  for (const button of buttons().filter((moved) => !places.has(place(moved)) && moved !== document.activeElement)) {
    button.disabled = true;
    setTimeout(() => { button.disabled = button.closest(".gone") !== null; }, settling);
  }
}

// catchUp applies what had to wait, a moment after the owner has moved on: a pointer slips off a button as it is pressed.
function catchUp() {
  clearTimeout(catching);
  catching = setTimeout(() => deferred && patch(), settling);
}

function announce(page) {
  const waiting = (root) => parseInt(root.querySelector(".count")?.textContent ?? "0");
  if (waiting(page) > waiting(document)) document.getElementById("news").textContent = `New request. ${waiting(page)} waiting.`;
  if (document.body.dataset.source !== "/frame") document.title = page.title;
}

function offline(text) {
  const note = document.getElementById("offline");
  if (note.textContent !== text) note.textContent = text;
}

async function refresh() {
  outdated = true;
  if (fetching) return;
  fetching = true;
  while (outdated) {
    outdated = false;
    try {
      const response = await fetch(document.body.dataset.source, { headers: { "Mandate-Live": "1" } });
      if (response.status === 401) {
        offline("You are signed out, and this page is no longer current. Reload it to sign in.");
        break;
      }
      latest = new DOMParser().parseFromString(await response.text(), "text/html");
      offline("");
      announce(latest);
      patch();
    } catch {
      offline("The desk does not answer. This page may be out of date.");
    }
    if (slow) await new Promise((resume) => setTimeout(resume, slowPause));
  }
  fetching = false;
}

// A browser allows few connections to one host, so a hidden tab gives up its stream and looks now and then.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource("/events");
  stream.onmessage = stream.onerror = refresh;
}

for (const part of document.querySelectorAll("[data-live]:not([data-live=list]), [data-live=list] > *")) adopt(part);
document.addEventListener("pointerover", ({ pointerType }) => { touching = pointerType === "touch"; });
document.addEventListener("pointerout", () => catchUp());
document.addEventListener("focusout", () => catchUp());
document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
setInterval(() => {
  if (document.hidden) refresh();
  else if (stream.readyState === EventSource.CLOSED) listen();
}, 30000);
listen();
