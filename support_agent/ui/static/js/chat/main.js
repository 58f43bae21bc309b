// What each button does.

import * as composer from "./composer.js";
import { byId, complain, element, localTime } from "./page.js";
import { shown } from "./screen.js";
import { catchUp, host, open, proved, save, start, state } from "./session.js";
import * as thread from "./thread.js";
import * as verify from "./verify.js";

function send(message) {
  state.outbox.add(message);
  thread.toBottom();
}

// `aria-disabled` rather than `disabled`, which would take the keyboard's focus away.
async function whilePressed(buttons, work) {
  const { conversation } = state;
  if (buttons[0].ariaDisabled) return;
  for (const button of buttons) button.ariaDisabled = true;
  complain("");
  await work(conversation).catch((refusal) => complain(refusal.message));
  await conversation.refresh();
  for (const button of buttons) button.ariaDisabled = null;
}

function pressOnCard(button) {
  const card = button.closest(".card");
  const { verb } = button.dataset;
  const body = verb === "ask-again" ? {} : { digest: card.dataset.digest };
  whilePressed([...card.querySelectorAll("button")], (chat) => chat.call(`/api/v1/actions/${card.dataset.action}/${verb}`, body));
}

function switchTo(id) {
  delete state.memory.wanted;
  open(id);
}

async function showMenu() {
  const { conversation } = state;
  byId("identity").textContent = shown.email ? `Signed in as ${shown.email}` : "You are chatting as a guest.";
  byId("sign-out").hidden = !state.memory.token;
  byId("chats").replaceChildren();
  byId("menu").showModal();
  const me = conversation.token && (await conversation.call("/chat/me").catch(() => null));
  const rows = (me?.conversations ?? []).map(({ id, created_at }) => {
    const row = element("li");
    const look = { className: "button", textContent: localTime(created_at), ariaCurrent: id === conversation.id };
    row.append(element("button", { ...look, onclick: () => switchTo(id) }));
    return row;
  });
  byId("chats").replaceChildren(...rows);
}

const buttons = {
  attach: () => byId("file").click(),
  dismiss: (button) => button.closest("dialog").close(),
  enlarge(button) {
    byId("lightbox").querySelector("img").src = button.firstChild.src;
    byId("lightbox").showModal();
  },
  jump: thread.toBottom,
  menu: showMenu,
  minimise: () => host.tell("close"),
  newChat: () => switchTo(null),
  async person(button) {
    thread.toBottom();
    await whilePressed([button], async (chat) => chat.call(`/api/v1/conversations/${await chat.create()}/person`, {}));
    if (button.hidden) byId("scroll").focus();
  },
  signOut: () => start({ memory: {} }),
  starter(button) {
    send({ text: button.textContent });
    byId("scroll").focus();
  },
  verify() {
    byId("menu").close();
    verify.open();
  },
};

addEventListener("click", ({ target }) => {
  if (target.matches("dialog:is(#menu, #lightbox)")) target.close(); // the backdrop
  const button = target.closest("[data-do], [data-verb]");
  if (button?.dataset.verb) pressOnCard(button);
  else if (button) buttons[button.dataset.do](button);
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing && !document.querySelector("dialog[open]")) host.tell("close");
});
addEventListener("online", () => {
  state.outbox?.retryUnreachable();
  catchUp();
});
document.addEventListener("visibilitychange", catchUp);
composer.listen({ send, typed: save });
verify.listen(proved);
