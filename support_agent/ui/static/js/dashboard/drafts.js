// What a supervisor has typed and not sent. It is kept in memory only, so nothing personal outlives the tab.

const kept = new Map();

const typedIn = (form) =>
  [...form.querySelectorAll("textarea, select, input:not([type=hidden])")].filter((field) => field.value !== original(field));

const original = (field) =>
  field.options ? ([...field.options].find((option) => option.defaultSelected) ?? field.options[0]).value : field.defaultValue;

const postingForms = () => document.querySelectorAll("#case form[method=post]");

/** A form that was refused holds the server's copy of what was typed. */
export const hasDraft = (form) => typedIn(form).length > 0 || "refused" in form.dataset;

export const hasAnyDraft = () => [...postingForms()].some((form) => typedIn(form).length > 0) || kept.size > 0;

export function putAside(page) {
  for (const form of postingForms()) {
    const fields = "refused" in form.dataset ? [...form.querySelectorAll("textarea, select, input:not([type=hidden])")] : typedIn(form);
    if (fields.length) kept.set(`${page} ${form.getAttribute("id")}`, fields.map((field) => [field.name, field.value]));
  }
}

export function bringBack(page) {
  for (const form of postingForms()) {
    for (const [name, value] of kept.get(`${page} ${form.getAttribute("id")}`) ?? []) {
      const field = form.elements.namedItem(name);
      if (field) field.value = value;
    }
  }
  for (const key of kept.keys()) if (key.startsWith(`${page} `)) kept.delete(key);
}
