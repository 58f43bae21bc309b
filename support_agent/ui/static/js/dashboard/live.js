// The server only says "changed". The page then fetches itself, at most once a second however busy the shop is.

import { refresh } from "./desk.js";

const PAUSE_MS = 1000;
// Keeps "time left" true, and makes up for a stream that has dropped.
const POLL_MS = 30_000;

let source;
let isOwed = false;
let isRunning = false;

async function catchUp() {
  isOwed = true;
  if (isRunning) return;
  isRunning = true;
  try {
    while (isOwed) {
      isOwed = false;
      if (!(await refresh())) isOwed = true;
      await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    }
  } finally {
    isRunning = false;
  }
}

// A browser gives a site only a few connections, so a tab in the background lets go of its own.
function connect() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource(document.getElementById("desk").dataset.live);
  source.onmessage = catchUp;
}

export function listen() {
  connect();
  document.addEventListener("visibilitychange", connect);
  setInterval(() => {
    catchUp();
    if (source?.readyState === EventSource.CLOSED) connect();
  }, POLL_MS);
}
