// Loading, sending and refreshing. The server always answers with the whole page, and this decides what to take from it.

import { bringBack, hasDraft, putAside } from "./drafts.js";
import { morph } from "./morph.js";

const NEWS_MS = 4000;
const byId = (id) => document.getElementById(id);
const entries = () => [...document.querySelectorAll("#rows .entry")];

// Goes up with everything that the supervisor does, so that an answer which has been overtaken is dropped.
let turn = 0;
let busy = 0;
let shown = location.pathname;
let heading = location.pathname;
// The queue as it was while it still held the open item, which says what comes next once that has left it.
let lastOrder = [];
let newsTimer;

export const isBusy = () => busy > 0;

export function tell(text, tone) {
  clearTimeout(newsTimer);
  const note = Object.assign(document.createElement("p"), { className: `callout ${tone}`, textContent: text });
  byId("news").replaceChildren(...(text ? [note] : []));
  if (tone === "success") newsTimer = setTimeout(tell, NEWS_MS);
}

async function load(url, options) {
  const response = await fetch(url, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page, desk: page.getElementById("desk") };
}

async function exclusively(work) {
  busy++;
  try {
    await work(++turn);
  } finally {
    busy--;
  }
}

function update({ page, desk }, isHeld) {
  const thread = byId("thread");
  const wasAtEnd = thread && thread.scrollHeight - thread.scrollTop - thread.clientHeight < 40;
  morph(byId("desk"), desk, isHeld);
  document.title = page.title;
  if (wasAtEnd) thread.scrollTop = thread.scrollHeight;
  noteOrder();
}

function noteOrder() {
  const paths = entries().map((entry) => entry.pathname);
  if (paths.includes(shown)) lastOrder = paths;
}

export function settle() {
  noteOrder();
  byId("thread")?.scrollTo(0, byId("thread").scrollHeight);
  document.querySelector("#rows [aria-current]")?.scrollIntoView({ block: "nearest" });
}

function arrive(loaded) {
  const hadFocus = byId("case").contains(document.activeElement) || document.activeElement.matches(".entry");
  putAside(shown);
  shown = heading = location.pathname;
  lastOrder = [];
  // Never morphed: nothing that was open or typed for one request may end up on another.
  byId("case").replaceWith(loaded.page.getElementById("case").cloneNode(true));
  update(loaded, (element) => element.matches("#case"));
  for (const form of document.querySelectorAll("#queue form")) if (!form.contains(document.activeElement)) form.reset();
  bringBack(shown);
  scrollTo(0, 0);
  settle();
  if (hadFocus) byId("paper").focus({ preventScroll: true });
}

export function visit(url, { remember = true } = {}) {
  heading = new URL(url, location).pathname;
  return exclusively(async (mine) => {
    const loaded = await load(url).catch(() => null);
    if (mine !== turn) return;
    if (!loaded) {
      heading = shown;
      return tell("The server cannot be reached.", "error");
    }
    if (!loaded.desk) return location.assign(url);
    if (remember) history.pushState(null, "", url);
    tell("");
    arrive(loaded);
  });
}

/** Opens the row after or before the open one. */
export function step(direction) {
  const links = new Map(entries().map((entry) => [entry.pathname, entry.href]));
  const order = links.has(heading) ? [...links.keys()] : [...lastOrder];
  if (direction < 0) order.reverse();
  const next = order.slice(order.indexOf(heading) + 1).find((path) => links.has(path));
  const fallback = links.has(heading) ? direction > 0 && document.querySelector("#pages [rel=next]")?.href : [...links.values()][0];
  const url = links.get(next) ?? fallback;
  if (url) visit(url);
  else if (direction > 0) tell("That was the last in this list.", "success");
}

export function send(form) {
  if (isBusy()) return;
  return exclusively(async (mine) => {
    form.ariaBusy = "true";
    const loaded = await load(location.href, { method: "POST", body: new URLSearchParams(new FormData(form)) }).catch(() => null);
    form.ariaBusy = null;
    const worked = loaded?.desk && loaded.response.ok;
    if (worked) {
      clear(form);
      tell(form.dataset.done, "success");
    } else {
      tell(loaded?.page.querySelector("#news p")?.textContent ?? trouble(loaded), "error");
    }
    if (mine !== turn || !loaded?.desk) return;
    if (new URL(loaded.response.url).pathname !== shown) {
      history.pushState(null, "", loaded.response.url);
      return arrive(loaded);
    }
    update(loaded, (element) => element !== form && isInUse(element));
    if (!worked) {
      form.dataset.refused = "";
      form.querySelector("[aria-invalid=true]")?.focus();
    }
  });
}

function clear(form) {
  if (form.matches(":popover-open")) form.hidePopover();
  delete form.dataset.refused;
  for (const field of form.querySelectorAll("textarea, input:not([type=hidden])")) field.defaultValue = "";
  form.reset();
}

function trouble(loaded) {
  if (loaded?.response.redirected || loaded?.response.status === 403) {
    return "You are no longer signed in as a supervisor. Sign in again in another tab: what you typed is still here.";
  }
  return "No clear answer came from the server. What you typed is still here; check the page before you send it again.";
}

const isInUse = (element) => element.matches("form") && (element.matches(":popover-open, :focus-within") || hasDraft(element));

export async function refresh() {
  if (isBusy()) return false; // the address is about to change, and the answer would be for the old one
  const mine = turn;
  const loaded = await load(location.href).catch(() => null);
  if (mine !== turn || isBusy()) return false;
  byId("cut-off").hidden = Boolean(loaded?.desk);
  if (loaded?.desk) update(loaded, isInUse);
  return true;
}
