// Where the chat lives: in a tab of its own, or in the widget's frame. The host keeps the chat's memory.

import { config } from "./page.js";

const KEY = "support-agent.chat";

function ownTab({ start }) {
  const tokenInAddress = () => new URLSearchParams(location.hash.slice(1)).get("token");
  const recall = () => {
    try {
      return JSON.parse(sessionStorage.getItem(KEY)) ?? {};
    } catch {
      return {}; // storage is blocked
    }
  };
  const arrive = () => {
    const token = tokenInAddress();
    const wanted = new URLSearchParams(location.search).get("conversation");
    history.replaceState(null, "", location.pathname);
    const memory = token ? { token } : recall();
    start({ memory: wanted ? { ...memory, wanted } : memory });
  };
  addEventListener("hashchange", () => tokenInAddress() && arrive());
  addEventListener("pageshow", ({ persisted }) => persisted && arrive());
  queueMicrotask(arrive);
  return {
    isOpen: true,
    tell() {},
    save(memory) {
      try {
        sessionStorage.setItem(KEY, JSON.stringify(memory));
      } catch {
        // The chat then lasts until the page is left.
      }
    },
  };
}

// A frame may be denied all storage, so the shop's page remembers for it.
function frame({ start, shown, vouched }) {
  let origin;
  const host = {
    isOpen: false,
    tell: (type, more) => origin && parent.postMessage({ type, ...more }, origin),
    save: (memory) => host.tell("memory", { memory }),
  };
  addEventListener("message", (event) => {
    if (event.source !== parent || !config.origins.includes(event.origin)) return;
    const { type, token, memory, isOpen } = event.data ?? {};
    origin = event.origin;
    if (type === "start") start({ memory: memory ?? {}, shopToken: token });
    if (type === "token") vouched(token);
    if (type === "shown") shown((host.isOpen = isOpen));
  });
  return host;
}

export const connect = config.origins ? frame : ownTab;
