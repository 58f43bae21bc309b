// Everything around the thread, drawn from a few facts.

import { announce, byId, complain } from "./page.js";
import * as thread from "./thread.js";

const PRESENCE = { called: "AI assistant, until a person joins", joined: "You are chatting with a person" };

export const shown = {};

export function reset() {
  for (const fact of Object.keys(shown)) delete shown[fact];
  thread.clear();
  byId("menu").close();
  byId("lightbox").close();
  complain("");
  update({ notFoundSeq: 0 });
}

export function update(facts) {
  const { email, isLoaded, isOffline, isWrongPerson, hasUnsent, activity, person, notFoundSeq } = Object.assign(shown, facts);
  const isOrderMissing = notFoundSeq > (thread.lastFromCustomer()?.dataset.seq ?? 0);
  byId("chat").ariaBusy = !isLoaded;
  byId("offline").hidden = !isOffline;
  byId("presence").textContent = PRESENCE[person] ?? "AI assistant";
  byId("person").hidden = Boolean(person);
  byId("welcome").hidden = !isLoaded || hasUnsent || !thread.isEmpty();
  byId("activity").hidden = !activity;
  byId("activity").lastChild.textContent = activity ? `${activity}…` : "";
  byId("attach").hidden = !email;
  byId("offer-guest").hidden = !isLoaded || Boolean(email);
  byId("offer-other").hidden = !email || !(isOrderMissing || isWrongPerson);
}

export function showNews(news, fetchPhoto) {
  thread.show(news.html, { isHistory: !shown.isLoaded });
  if (news.activity && !shown.activity) announce("The assistant is working on your message.");
  const notFoundSeq = Math.max(shown.notFoundSeq, news.not_found_seq);
  update({ activity: news.activity, person: news.person, notFoundSeq, isOffline: false });
  // An <img> cannot send a header, so the script fetches the photo.
  for (const image of byId("thread").querySelectorAll("[data-photo]")) {
    const { photo } = image.dataset;
    delete image.dataset.photo;
    fetchPhoto(photo).then(
      (jpeg) => (image.src = URL.createObjectURL(jpeg)),
      (refusal) => refusal.isPassing && (image.dataset.photo = photo),
    );
  }
}
