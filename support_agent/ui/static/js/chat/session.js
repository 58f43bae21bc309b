// Who is chatting, and in which conversation. A change of either starts from an empty screen.

import * as composer from "./composer.js";
import { Conversation } from "./conversation.js";
import { connect } from "./host.js";
import { Outbox } from "./outbox.js";
import { byId, complain } from "./page.js";
import * as screen from "./screen.js";
import * as thread from "./thread.js";
import * as verify from "./verify.js";

const RETRY = 3_000;
const ENDED = "Your session has ended. Please sign in again to go on; your chat and your requests are safe.";
const WRONG_PERSON = "To open that chat, please verify the address that our email was sent to.";

// `memory` outlives the page: a token of the chat's own, the conversation, and what is not yet sent.
// The shop's token is never stored, so it is gone as soon as the shop stops vouching for it.
export const state = { memory: {}, shopToken: null, conversation: null, outbox: null };
export const host = connect({ start, shown: catchUp, vouched });
let refusedToken = null;

export function start({ memory, shopToken = state.shopToken }) {
  Object.assign(state, { memory, shopToken });
  composer.setDraft(memory.draft ?? "");
  return open(memory.conversation, memory.unsent);
}

// `id` is a conversation, null for a new one, or undefined for the latest.
export async function open(id, unsent = []) {
  const { memory } = state;
  state.conversation?.close();
  const conversation = new Conversation({ token: memory.token ?? state.shopToken, events });
  screen.reset();
  state.conversation = conversation;
  state.outbox = new Outbox(conversation, { changed, edit: composer.addToDraft });
  memory.conversation = id;
  for (const message of unsent) state.outbox.add(message);

  const me = conversation.token ? await whoIs(conversation) : { conversations: [] };
  if (memory.wanted && conversation.token && (await isTheirs(conversation, memory.wanted))) {
    id = memory.wanted;
    delete memory.wanted;
  }
  memory.conversation = conversation.id = id === undefined ? me.conversations[0]?.id : id;
  await conversation.refresh();
  if (state.conversation !== conversation) return;
  screen.update({ email: me.email, isLoaded: true, isWrongPerson: Boolean(memory.wanted) });
  conversation.begin();
  changed();
  if (memory.wanted && !refusedToken) {
    complain(WRONG_PERSON);
    if (!me.email && verify.isOffered) verify.open();
  }
}

async function whoIs(conversation) {
  for (;;) {
    const me = await conversation.call("/chat/me").catch(() => null);
    screen.update({ isOffline: !me });
    if (me) return me;
    await new Promise((resolve) => setTimeout(resolve, RETRY));
  }
}

const isTheirs = (conversation, id) =>
  conversation.call(`/api/v1/conversations/${encodeURIComponent(id)}`).then(Boolean, () => false);

// A guest's question comes along as a draft. Their history does not.
export async function proved(token) {
  const question = screen.shown.email ? "" : thread.lastFromCustomer()?.querySelector(".bubble")?.textContent;
  const memory = { token, wanted: state.memory.wanted, draft: composer.draft() || question };
  refusedToken = null;
  await start({ memory });
  delete memory.wanted;
  save();
  composer.focus();
}

export function save() {
  host.save(Object.assign(state.memory, { draft: composer.draft(), unsent: state.outbox.texts }));
}

export function catchUp() {
  if (document.hidden) state.conversation?.pause();
  else state.conversation?.refresh();
}

function changed() {
  screen.update({ hasUnsent: state.outbox.ids.length > 0 });
  save();
}

// The shop has a fresh token for the same person.
function vouched(token) {
  if (!token || token === refusedToken) return;
  const hadLapsed = !state.shopToken;
  state.shopToken = token;
  if (state.memory.token) return;
  if (hadLapsed) start({ memory: state.memory });
  else state.conversation.token = token;
}

const events = {
  unsent: () => state.outbox.ids,
  becameGuest(token) {
    state.memory.token = token;
    save();
  },
  created(id) {
    state.memory.conversation = id;
    save();
  },
  news(news) {
    const { conversation, outbox } = state;
    const wasOffline = screen.shown.isOffline;
    screen.showNews(news, (photo) => conversation.call(`/chat/conversations/${conversation.id}/photos/${photo}`));
    for (const id of news.arrived) outbox.remove(id);
    if (wasOffline) outbox.retryUnreachable();
    const isSeen = host.isOpen && !document.hidden;
    if (isSeen) conversation.markRead();
    host.tell("unread", { count: isSeen ? 0 : thread.countAfter(conversation.readSeq) });
  },
  failed(refusal) {
    if (refusal.status === 404) open(null);
    else screen.update({ isOffline: true });
  },
  // What they wrote is kept as a draft, and they return to this conversation once they have signed in again.
  async expired() {
    const { memory, conversation, outbox } = state;
    const draft = [...outbox.texts.map(({ text }) => text), composer.draft()].filter(Boolean).join("\n");
    const wanted = memory.wanted ?? (screen.shown.email ? conversation.id : undefined);
    refusedToken = conversation.token;
    await start({ memory: { draft, wanted }, shopToken: memory.token ? state.shopToken : null });
    complain(ENDED);
    host.tell("expired");
  },
};
