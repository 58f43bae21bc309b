import { send, settle, step, tell, visit } from "./desk.js";
import { hasAnyDraft } from "./drafts.js";
import { watchKeys } from "./keys.js";
import { listen } from "./live.js";

const main = document.querySelector("main");
const INBOX_PAGE = /^\/dashboard\/((requests|chats|follow-ups)\/.*)?$/;

main.addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("a[href]");
  if (link && INBOX_PAGE.test(link.pathname) && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    visit(link.href);
  }
  if (target.closest("[data-next]")) step(1);
  if (target.closest("#news")) tell("");
  if (target.closest("[data-adds-row]")) {
    const row = document.querySelector("fieldset.spare");
    row.classList.remove("spare");
    row.elements[0].focus();
  }
  const mode = target.closest("[data-composes]")?.dataset.composes;
  if (mode) {
    document.getElementById(`mode-${mode}`).checked = true;
    document.getElementById(`${mode}-text`).focus();
  }
});

main.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.method === "post") return send(form);
  const filled = [...new FormData(form)].filter(([, value]) => value);
  visit(`${form.action}?${new URLSearchParams(filled)}`);
});

main.addEventListener("change", ({ target }) => {
  if (target.matches("#filters select, #what select")) target.form.requestSubmit();
});

// A sheet takes the focus itself and never gives it to its button, where one stray key would press it.
main.addEventListener("beforetoggle", ({ target, newState }) => {
  if (newState !== "open" || !target.matches(".sheet")) return;
  (target.querySelector("textarea, input:not([type=hidden])") ?? target).autofocus = true;
}, true);

addEventListener("popstate", () => visit(location.href, { remember: false }));
addEventListener("beforeunload", (event) => hasAnyDraft() && event.preventDefault());

settle();
watchKeys();
listen();
