// Messages and photos that show at once and are on their way. A retry keeps the id, so nothing arrives twice.

import { announce, byId } from "./page.js";

const list = byId("outbox");
const newId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

export class Outbox {
  #items = new Map();
  #line = Promise.resolve();

  constructor(conversation, { changed, edit }) {
    Object.assign(this, { conversation, changed, edit });
    list.replaceChildren();
  }

  get ids() {
    return [...this.#items.keys()];
  }

  // What can outlive the page.
  get texts() {
    return [...this.#items.values()].filter((item) => item.text).map(({ id, text }) => ({ id, text }));
  }

  add({ id = newId(), text, file }) {
    const node = byId("unsent").content.firstElementChild.cloneNode(true);
    const item = { id, text, file, node };
    node.querySelector(".bubble").textContent = text ?? `Photo: ${file.name}`;
    node.querySelector("[data-unsent=retry]").onclick = () => this.#send(item);
    Object.assign(node.querySelector("[data-unsent=edit]"), {
      textContent: file ? "Remove" : "Edit",
      onclick: () => {
        this.edit(text);
        this.remove(id);
      },
    });
    this.#items.set(id, item);
    list.append(node);
    this.changed();
    this.#send(item);
  }

  remove(id) {
    this.#items.get(id)?.node.remove();
    if (this.#items.delete(id)) this.changed();
  }

  retryUnreachable() {
    for (const item of this.#items.values()) if (item.refusal?.status === 0) this.#send(item);
  }

  // One after another, so that they arrive in the order in which they were written.
  #send(item) {
    this.#mark(item, null);
    this.#line = this.#line.then(() => this.#deliver(item)).catch((refusal) => this.#mark(item, refusal));
  }

  async #deliver({ id, text, file }) {
    const { conversation } = this;
    const chat = await conversation.create();
    if (file) await conversation.call(`/chat/conversations/${chat}/photos?client_id=${id}`, file);
    else await conversation.call(`/api/v1/conversations/${chat}/messages`, { text, client_id: id });
    conversation.refresh().then((news) => news && this.remove(id));
  }

  #mark(item, refusal) {
    const { node } = item;
    const status = refusal ? `Not sent. ${refusal.message}` : "Sending…";
    item.refusal = refusal;
    node.classList.toggle("failed", Boolean(refusal));
    node.querySelector(".delivery span").textContent = status;
    node.querySelector("[data-unsent=retry]").hidden = !refusal?.isPassing;
    node.querySelector("[data-unsent=edit]").hidden = !refusal;
    if (refusal && node.isConnected) announce(status);
  }
}
