// The dialog in which an email address is proved. It is missing when the shop has no mail set up.

import { byId, say } from "./page.js";
import { call } from "./server.js";

const [dialog, askForm, codeForm, problem] = ["verify", "ask-code", "give-code", "verify-problem"].map(byId);
let attempt = null;

export const isOffered = Boolean(dialog);

// Closing the dialog to fetch the code from the mail does not lose the attempt.
export function open() {
  if (!dialog.open) dialog.showModal();
  showStep();
}

function showStep() {
  askForm.hidden = Boolean(attempt);
  codeForm.hidden = !attempt;
  codeForm.reset();
  say(problem, "");
  (attempt ? codeForm : askForm).querySelector("input").focus();
}

function onSubmit(form, work) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector(".primary");
    button.disabled = true;
    try {
      await work();
    } catch (refusal) {
      say(problem, refusal.message.replace(/^email: /, "That "));
      form.querySelector("input").select();
    }
    button.disabled = false;
  });
}

export function listen(proved) {
  if (!isOffered) return;
  onSubmit(askForm, async () => {
    attempt = (await call("/chat/codes", { body: { email: askForm.email.value } })).id;
    byId("code-address").textContent = askForm.email.value;
    showStep();
  });
  onSubmit(codeForm, async () => {
    const code = codeForm.code.value.normalize("NFKC").replace(/\D/g, "");
    if (code.length !== 6) throw new Error("The code has 6 digits.");
    const { token } = await call(`/chat/codes/${attempt}`, { body: { code } });
    attempt = null;
    askForm.reset();
    byId("code-address").textContent = "";
    dialog.close();
    proved(token);
  });
  byId("another-code").addEventListener("click", () => {
    attempt = null;
    showStep();
  });
}
