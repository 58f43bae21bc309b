// Puts the server's HTML on the screen. It scrolls only for someone who is already at the bottom.

import { announce, byId, element, localTime } from "./page.js";

const NEAR_BOTTOM = 60;
const [list, scroller, jump] = ["thread", "scroll", "jump"].map(byId);
let isPinned = true;
let lastTop = 0;
let lastDay = "";
const cardSources = new Map();

// Only scrolling up unpins: the thread may grow between a scroll and its event.
scroller.addEventListener("scroll", () => {
  const isNear = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_BOTTOM;
  isPinned = isNear || (isPinned && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
  if (isPinned) jump.hidden = true;
});
const resizes = new ResizeObserver(() => isPinned && toBottom());
resizes.observe(byId("content"));
resizes.observe(scroller);

export function toBottom() {
  isPinned = jump.hidden = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

export function clear() {
  for (const image of list.querySelectorAll("img[src]")) URL.revokeObjectURL(image.src);
  list.replaceChildren();
  byId("announcer").replaceChildren();
  byId("lightbox").querySelector("img").removeAttribute("src");
  cardSources.clear();
  lastDay = "";
  toBottom();
}

export const isEmpty = () => !list.children.length;
export const lastFromCustomer = () => [...list.querySelectorAll(".customer")].at(-1);
export const countAfter = (seq) =>
  [...list.querySelectorAll(".assistant, .staff, .notice")].filter((item) => item.dataset.seq > seq).length;

export function show(html, { isHistory }) {
  const fragment = element("template", { innerHTML: html }).content;
  for (const time of fragment.querySelectorAll("time")) time.textContent = localTime(time.dateTime, time.dataset.style);
  // The sort is stable and cards come last, so a card follows the notice that shows it again.
  const items = [...fragment.children].sort((a, b) => (a.dataset.seq ?? 0) - (b.dataset.seq ?? 0));
  for (const item of items) {
    const spoken = item.dataset.action ? placeCard(item) : placeMessage(item);
    if (spoken && !isHistory) announce(spoken);
    if (item.dataset.seq && !isPinned) jump.hidden = false;
  }
}

function placeMessage(item) {
  const day = localTime(item.dataset.at, "day");
  if (day !== lastDay) list.append(element("li", { className: "day", textContent: (lastDay = day) }));
  list.append(item);
  if (item.matches(".customer")) return "";
  const speaker = item.querySelector(".byline span");
  return speaker ? `${speaker.textContent}: ${item.querySelector(".bubble").textContent}` : item.textContent;
}

function placeCard(card) {
  const old = byId(card.id);
  const hadFocus = old?.contains(document.activeElement);
  // An unchanged card is left alone, so that a click or a selection on it is never lost.
  if (card.dataset.seq) {
    old?.remove();
    list.append(card);
  } else if (old && cardSources.get(card.id) !== card.innerHTML) {
    old.replaceWith(card);
  } else {
    return "";
  }
  cardSources.set(card.id, card.innerHTML);
  if (hadFocus) card.focus({ preventScroll: true });
  return `${card.querySelector("h2").textContent}: ${card.querySelector(".badge").textContent}`;
}
