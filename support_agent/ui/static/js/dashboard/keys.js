// The keyboard. A single key only moves about or opens a form; sending one takes Ctrl+Enter or its button.

import { isBusy, step } from "./desk.js";

const SETTING = "inbox.single-keys";
const TYPING = "textarea, select, input:not([type=radio], [type=checkbox])";
const singleKeys = document.getElementById("single-keys");

// Safari ends a composition before it reports the Enter that picked the word, and marks that with key code 229.
const isComposing = (event) => event.isComposing || event.keyCode === 229;

function onKey(event) {
  const { key, target } = event;
  const sheet = document.querySelector(".sheet:popover-open");
  if (key === "Enter") return onEnter(event, sheet ?? target.closest("form[method=post]"));
  if (isComposing(event)) return;
  if (key === "Escape" && !sheet && target.matches(TYPING)) return target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches(TYPING) || !singleKeys.checked) return;
  if (key === "j" || key === "k") return step(key === "j" ? 1 : -1);

  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  if (control.matches(TYPING)) control.select(), control.focus();
  else if (!isBusy()) control.click(); // or it would open on the request that is just being left
}

function onEnter(event, form) {
  const isField = event.target.matches("form[method=post] input");
  if (isComposing(event)) return isField && !event.isComposing && event.preventDefault();
  if ((event.ctrlKey || event.metaKey) && form) {
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  } else if (isField) {
    event.preventDefault(); // Enter by itself would send the form
  }
}

export function watchKeys() {
  singleKeys.checked = localStorage.getItem(SETTING) !== "off";
  singleKeys.addEventListener("change", () => localStorage.setItem(SETTING, singleKeys.checked ? "on" : "off"));
  document.addEventListener("keydown", onKey);
}
