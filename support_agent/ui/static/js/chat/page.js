// The small things that every part of the page uses.

export const byId = (id) => document.getElementById(id);
export const config = JSON.parse(byId("config").textContent);

const MOST_ANNOUNCEMENTS = 10;
const TIME_STYLES = {
  clock: { hour: "numeric", minute: "2-digit" },
  day: { weekday: "long", day: "numeric", month: "long" },
  full: { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" },
};

// In the browser's own time zone.
export const localTime = (moment, style = "full") => new Date(moment).toLocaleString([], TIME_STYLES[style]);

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Shows the node with this text, or hides it if there is none.
export function say(node, text) {
  node.hidden = !text;
  node.textContent = text;
}

export const complain = (text) => say(byId("problem"), text);

// Screen readers hear this region and not the thread, where a reload would read out the whole history.
export function announce(text) {
  const region = byId("announcer");
  region.append(element("p", { textContent: text.replace(/\s+/g, " ").trim() }));
  if (region.children.length > MOST_ANNOUNCEMENTS) region.firstChild.remove();
}
