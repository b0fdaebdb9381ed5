// Keeps each alert's note until it is saved: past another alert's button, a dropped connection or an ended sign-in.
"use strict";

(() => {
  const draftName = (form) => `note:${form.elements.alerts.value}`;

  const sent = sessionStorage.getItem("note sent");
  if (sent && document.querySelector("main > .message.success")) sessionStorage.removeItem(sent);
  sessionStorage.removeItem("note sent");
  for (const note of document.querySelectorAll("form [name=note]")) {
    note.value = sessionStorage.getItem(draftName(note.form)) ?? "";
  }

  document.addEventListener("input", ({ target }) => {
    if (target.name === "note") sessionStorage.setItem(draftName(target.form), target.value);
  });
  document.addEventListener("submit", ({ target }) => {
    if (target.elements.note) sessionStorage.setItem("note sent", draftName(target));
  });
})();
