// Regions that reload themselves, keep what somebody was doing in them, and admit it when they are no longer live.
"use strict";

(() => {
  const TYPING_SECONDS = 20; // a swap would break off a word, or a Chinese character half composed
  const lost = document.getElementById("lost");
  const isLive = (event) => event.detail.elt.matches("[data-live]");
  let typedAt = 0;

  function showLost(cause, region) {
    lost.dataset.cause = cause;
    lost.querySelector("time").textContent = region.dataset.live;
    lost.hidden = false;
    region.classList.add("frozen");
  }

  function causeOfFailure(xhr, region) {
    if (xhr.status === 503) return "store";
    if (xhr.status === 401 || xhr.status === 403) return "sign-in";
    if (xhr.status !== 200) return "server";
    return xhr.responseText.includes(`id="${region.id}"`) ? null : "sign-in"; // a proxy's own sign-in page
  }

  // What tells a control from its like in other rows, and is the same after a swap.
  function identity(control) {
    const form = control.form ?? control.closest("details")?.querySelector("form");
    const hidden = [...(form?.querySelectorAll("[type=hidden]:not([name=csrf_token])") ?? [])];
    const own = [control.tagName, control.className, control.name, control.getAttribute("href")];
    return JSON.stringify([...own, form?.getAttribute("action"), hidden.map((field) => field.value)]);
  }

  const controlsIn = (region) => region.querySelectorAll("a, button, details, summary, input:not([type=hidden]), textarea, select");
  const isTouched = (control) =>
    control === document.activeElement || control.open || control.matches("select") || (control.matches("input, textarea") && control.value !== control.defaultValue);

  function keepWork(region) {
    const touched = [...controlsIn(region)].filter(isTouched);
    const work = new Map(touched.map((old) => [identity(old), { old, focused: old === document.activeElement }]));
    if (!work.size) return;
    document.addEventListener("htmx:afterSwap", () => {
      for (const control of controlsIn(document.getElementById(region.id))) {
        const { old, focused } = work.get(identity(control)) ?? {};
        if (!old) continue;
        work.delete(identity(control));
        if (old.open) control.open = true;
        if (old.matches("input, textarea, select")) control.value = old.value;
        if (focused) control.focus({ preventScroll: true });
      }
    }, { once: true });
  }

  document.addEventListener("input", () => (typedAt = Date.now()));

  document.addEventListener("htmx:beforeOnLoad", (event) => {
    if (!isLive(event)) return;
    const region = event.detail.elt;
    const cause = causeOfFailure(event.detail.xhr, region);
    if (cause) showLost(cause, region);
    if (cause || Date.now() - typedAt < TYPING_SECONDS * 1000) return event.preventDefault();
    lost.hidden = true;
    keepWork(region);
  });

  for (const failure of ["htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(failure, (event) => isLive(event) && showLost("server", event.detail.elt));
  }

  // A phone that wakes up must not show the past until the next poll.
  function refresh() {
    if (!document.hidden) document.querySelectorAll("[data-live]").forEach((region) => htmx.trigger(region, "refresh"));
  }
  document.addEventListener("visibilitychange", refresh);
  window.addEventListener("online", refresh);
})();
