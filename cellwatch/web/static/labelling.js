// Sends the label without leaving the page, so that a dropped connection or an ended sign-in loses nothing.
"use strict";

(() => {
  const FIELDS = ["request_key", "cell", "label", "operator", "time", "note", "superheat"];
  const DRAFT_HOURS = 12;
  const RETRY_SECONDS = 5;
  const form = document.getElementById("label-form");
  const save = form.querySelector(".save");
  const draftName = `label:${form.dataset.draft}`;
  let firstSent = null, retry = null;

  function keepDraft() {
    const values = Object.fromEntries(FIELDS.map((name) => [name, form.elements[name].value]));
    sessionStorage.setItem(draftName, JSON.stringify({ values, firstSent, kept: Date.now() }));
  }

  function restoreDraft() {
    const draft = JSON.parse(sessionStorage.getItem(draftName));
    if (!draft || Date.now() - draft.kept > DRAFT_HOURS * 3600e3) return;
    const { label, note, superheat, time } = draft.values;
    if (!(label || note || superheat || time)) return;
    FIELDS.forEach((name) => (form.elements[name].value = draft.values[name]));
    form.querySelector("details").open = Boolean(note || superheat || time);
    firstSent = draft.firstSent;
    say("restored");
  }

  function say(id) {
    for (const each of ["refused", "unsent", "signed-out", "restored"]) document.getElementById(each).hidden = each !== id;
    if (id !== "restored") document.getElementById(id).scrollIntoView({ block: "center" });
  }

  async function post() {
    const body = new FormData(form);
    body.set("waited", Math.round((Date.now() - firstSent) / 1000));
    const options = { method: "POST", body, headers: { Accept: "application/json" }, signal: AbortSignal.timeout(15000) };
    try {
      const response = await fetch(form.action, options);
      return { status: response.redirected ? 401 : response.status, ...(response.redirected ? {} : await response.json()) };
    } catch {
      return { status: 0 };
    }
  }

  async function send() {
    firstSent ??= Date.now();
    keepDraft();
    save.disabled = true;
    const answer = await post();
    if (answer.next) {
      sessionStorage.removeItem(draftName);
      return location.assign(answer.next);
    }
    save.disabled = false;
    if ([400, 401].includes(answer.status)) return say("signed-out"); // 400 is the token of a sign-in that was ended
    if (answer.status >= 400 && answer.status < 500) {
      document.querySelector("#refused .message div").textContent = answer.error;
      return say("refused");
    }
    if (!retry) say("unsent");
    retry = setTimeout(send, RETRY_SECONDS * 1000);
  }

  // A retry must not send a note that is half rewritten.
  function changed() {
    keepDraft();
    if (retry) say("restored");
    stopRetrying();
  }

  function stopRetrying() {
    clearTimeout(retry);
    retry = null;
  }

  form.addEventListener("input", (event) => {
    if (event.target.name === "label") firstSent = null; // a new judgment, which is not as old as a kept draft
    changed();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    stopRetrying();
    if (!save.disabled) send();
  });
  window.addEventListener("pageshow", () => (save.disabled = false));
  for (const button of form.querySelectorAll("[data-operator]")) {
    button.hidden = false;
    button.addEventListener("click", () => {
      form.elements.operator.value = button.dataset.operator;
      changed();
    });
  }
  if (document.getElementById("refused").hidden) restoreDraft();
})();
