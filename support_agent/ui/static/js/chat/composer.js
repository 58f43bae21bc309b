// The box that the customer writes in.

import { byId, complain, config } from "./page.js";

const MOST_CHARACTERS = 4000;
const [form, box, picker] = ["composer", "text", "file"].map(byId);

export const draft = () => box.value;
export const focus = () => box.focus();

export function setDraft(text) {
  box.value = text;
  fit();
}

export function addToDraft(text) {
  setDraft([text, box.value].filter(Boolean).join("\n"));
  focus();
}

function fit() {
  box.style.height = "auto";
  if (box.value) box.style.height = `${box.scrollHeight}px`;
}

export function listen({ send, typed }) {
  const sendFiles = (files) => {
    for (const file of files) {
      if (file.size > config.photoBytes) complain(config.photoTooLarge);
      else send({ file });
    }
  };
  const takeFiles = (event, { files }) => {
    if (!files.length || byId("attach").hidden) return;
    event.preventDefault();
    sendFiles(files);
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const text = box.value.trim();
    const excess = [...text].length - MOST_CHARACTERS;
    complain(excess > 0 ? `That is too long: a message holds ${MOST_CHARACTERS} characters. Please cut ${excess}.` : "");
    if (!text || excess > 0) return;
    setDraft("");
    send({ text });
    focus();
  });
  box.addEventListener("keydown", (event) => {
    // Safari ends the composition before this event, and only key code 229 tells that Enter picked a word.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  });
  box.addEventListener("input", () => {
    fit();
    typed();
  });
  picker.addEventListener("change", () => {
    complain("");
    sendFiles(picker.files);
    picker.value = "";
  });
  // Text copied from an office program comes with a picture of itself.
  box.addEventListener("paste", (e) => e.clipboardData.types.includes("text/plain") || takeFiles(e, e.clipboardData));
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => takeFiles(event, event.dataTransfer));
}
