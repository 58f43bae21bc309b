// The chat on the shop's own site:
//   <script src="https://support.example.com/static/widget.js" data-token="..." defer></script>
// `data-token-url` names a same-origin URL that answers {"token": ...}, in place of `data-token`.
(() => {
  "use strict";

  const KEY = "support-agent.widget";
  const RENEW_PAUSE = 10_000;
  const script = document.currentScript;
  const server = new URL(script.src).origin;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  // A token is "customer:time:signature". The server checks it; this only notices when the person changes.
  const whose = (token) => token?.split(":")[0] ?? "";

  const box = make("div", { id: "support-agent", hidden: true });
  const root = box.attachShadow({ mode: "open" });
  const launcher = make("button", { type: "button", className: "launcher", onclick: () => toggle(!kept.isOpen) });
  const badge = make("span", { className: "badge", hidden: true });
  const otherTabs = new BroadcastChannel(KEY);
  let kept = recall();
  let token = null;
  let frame = null;
  let readings = 0;
  let renewedAt = 0;

  // The shop's first-party storage, for this tab only. The frame itself stores nothing.
  function recall() {
    try {
      return JSON.parse(sessionStorage.getItem(KEY)) ?? {};
    } catch {
      return {};
    }
  }

  function keep(changes) {
    Object.assign(kept, changes);
    try {
      sessionStorage.setItem(KEY, JSON.stringify(kept));
    } catch {
      // A guest's chat then ends with the page. A signed-in customer's resumes from the server.
    }
  }

  async function fetchToken() {
    try {
      const options = { mode: "same-origin", cache: "no-store", signal: AbortSignal.timeout(10_000) };
      const response = await fetch(script.dataset.tokenUrl, options);
      return response.ok ? (await response.json()).token : null;
    } catch (error) {
      console.warn("support-agent: data-token-url must be on this origin and answer JSON.", error);
      return null;
    }
  }

  async function askTheShop() {
    const reading = ++readings;
    const found = script.dataset.tokenUrl ? await fetchToken() : script.dataset.token;
    if (reading !== readings) return;
    setToken(typeof found === "string" && found ? found : null);
    otherTabs.postMessage(whose(token));
  }

  // When the shop's customer changes, or lapses, the frame and all that was remembered go with them.
  function setToken(newToken) {
    token = newToken;
    if (kept.who !== whose(token)) startOver({});
    tell({ type: "token", token });
    draw();
  }

  function startOver(remembered) {
    frame?.remove();
    frame = null;
    kept = remembered;
    keep({ who: whose(token) });
    showUnread(0);
    draw();
  }

  // Another tab, or a later page in this one, has seen someone else. This page's own token is then out of date.
  function giveWay() {
    token = null;
    startOver({});
  }

  const tell = (message) => frame?.dataset.loaded && frame.contentWindow?.postMessage(message, server);

  // The frame loads only once it is opened, or has a conversation to keep an eye on.
  function draw() {
    if (!frame && (kept.isOpen || kept.memory?.conversation)) {
      frame = make("iframe", { src: `${server}/chat/widget/`, title: "Support chat", onload: greet });
      root.append(frame);
    }
    box.toggleAttribute("data-open", Boolean(kept.isOpen));
    launcher.ariaExpanded = Boolean(kept.isOpen);
    tell({ type: "shown", isOpen: Boolean(kept.isOpen) });
  }

  function greet() {
    frame.dataset.loaded = true;
    tell({ type: "shown", isOpen: Boolean(kept.isOpen) });
    tell({ type: "start", token, memory: kept.memory });
  }

  async function toggle(isOpen) {
    if (isOpen && script.dataset.tokenUrl) await askTheShop();
    keep({ isOpen });
    draw();
    (isOpen ? frame : launcher).focus();
  }

  function showUnread(count) {
    Object.assign(badge, { hidden: !count, textContent: count });
    launcher.ariaLabel = count ? `Support chat, ${count} unread` : "Support chat";
  }

  addEventListener("message", ({ origin, source, data }) => {
    if (origin !== server || !frame || source !== frame.contentWindow) return;
    if (data.type === "memory") keep({ memory: data.memory });
    if (data.type === "unread") showUnread(data.count);
    if (data.type === "close") toggle(false);
    if (data.type === "expired" && script.dataset.tokenUrl && Date.now() - renewedAt > RENEW_PAUSE) {
      renewedAt = Date.now();
      askTheShop();
    }
  });
  otherTabs.onmessage = ({ data }) => data !== whose(token) && giveWay();
  // The Back button restores this page as it was, frame and all.
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    const latest = recall();
    if (latest.who === whose(token)) startOver(latest);
    else giveWay();
  });
  document.addEventListener("visibilitychange", () => !document.hidden && script.dataset.tokenUrl && askTheShop());
  new MutationObserver(askTheShop).observe(script, { attributeFilter: ["data-token"] });

  async function mount() {
    showUnread(0);
    launcher.append(badge);
    const styled = new Promise((onload) => root.append(make("link", { rel: "stylesheet", href: `${server}/static/widget.css`, onload })));
    root.append(launcher);
    document.body.append(box);
    await Promise.all([styled, askTheShop()]);
    box.hidden = false;
  }

  if (document.body) mount();
  else addEventListener("DOMContentLoaded", mount);
})();
