// One conversation of one person. Once closed it touches nothing, so a late answer never reaches the next person.

import { call } from "./server.js";

const QUICK_POLL = 3_000;
const SLOW_POLL = 60_000;
const READ_DELAY = 300;
const never = new Promise(() => {});

export class Conversation {
  seq = 0;
  readSeq = 0;
  #isClosed = false;
  #begun;
  #creating;
  #running;
  #queued;
  #stream;
  #poll;
  #reading;

  // `token` and `id` may be missing: nothing is created until the customer writes.
  // What they write waits for `begin`, which is called once it is known whether there is an `id` to resume.
  constructor({ token, events }) {
    Object.assign(this, { token, events });
    this.#begun = new Promise((resolve) => (this.begin = resolve));
  }

  async call(path, body) {
    if (this.#isClosed) return never;
    try {
      const answer = await call(path, { token: this.token, body });
      return this.#isClosed ? never : answer;
    } catch (refusal) {
      if (!this.#isClosed && (refusal.status === 401 || refusal.status === 403)) this.events.expired();
      if (this.#isClosed) return never;
      throw refusal;
    }
  }

  async create() {
    await (this.#creating ??= this.#create().finally(() => (this.#creating = null)));
    return this.id;
  }

  async #create() {
    await this.#begun;
    if (this.id) return;
    if (!this.token) this.events.becameGuest((this.token = (await this.call("/chat/guests", {})).token));
    this.events.created((this.id = (await this.call("/api/v1/conversations", {})).id));
  }

  // One fetch at a time. Resolves after a fetch that began after this call.
  refresh() {
    if (!this.id || this.#isClosed) return Promise.resolve();
    if (!this.#running) return (this.#running = this.#fetch().finally(() => (this.#running = null)));
    return (this.#queued ??= this.#running.then(() => {
      this.#queued = null;
      return this.refresh();
    }));
  }

  async #fetch() {
    const query = new URLSearchParams([["after", this.seq], ...this.events.unsent().map((id) => ["unsent", id])]);
    let news;
    try {
      news = await this.call(`/chat/conversations/${this.id}/thread?${query}`);
    } catch (refusal) {
      this.events.failed(refusal);
    }
    if (this.#isClosed) return;
    if (news) {
      this.seq = news.seq;
      this.readSeq = Math.max(this.readSeq, news.read_seq);
      this.events.news(news);
      this.#listen(news.live_url);
    }
    clearTimeout(this.#poll);
    const isQuiet = news && !news.activity && this.#stream?.readyState === EventSource.OPEN;
    if (!document.hidden) this.#poll = setTimeout(() => this.refresh(), isQuiet ? SLOW_POLL : QUICK_POLL);
    return news;
  }

  #listen(url) {
    if (document.hidden || (this.#stream && this.#stream.readyState !== EventSource.CLOSED)) return;
    this.#stream = new EventSource(url);
    this.#stream.onmessage = () => this.refresh();
    this.#stream.onerror = () => {
      clearTimeout(this.#poll);
      this.#poll = setTimeout(() => this.refresh(), this.#stream.readyState === EventSource.CLOSED ? QUICK_POLL : 0);
    };
  }

  // Gathered, so that a burst of news costs one write.
  markRead() {
    const seq = this.seq;
    if (seq <= this.readSeq) return;
    clearTimeout(this.#reading);
    this.#reading = setTimeout(async () => {
      const saved = await this.call(`/chat/conversations/${this.id}/read`, { seq }).catch(() => null);
      if (saved) this.readSeq = Math.max(this.readSeq, seq);
    }, READ_DELAY);
  }

  // A hidden tab gives up its stream: over HTTP/1.1 a browser allows a site only six connections.
  pause() {
    this.#stream?.close();
    clearTimeout(this.#poll);
  }

  close() {
    this.#isClosed = true;
    this.pause();
  }
}
