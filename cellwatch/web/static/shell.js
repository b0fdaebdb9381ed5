// What every page does: live regions that admit when they are not, confirmations, printing and the account menu.
"use strict";

const lost = document.getElementById("lost");
const isLive = (event) => event.detail.elt.matches("[data-live]");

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
  return xhr.responseText.includes(`id="${region.id}"`) ? null : "sign-in"; // redirected to the sign-in page
}

// Swapping would throw away what somebody is typing.
function isBeingEdited(region) {
  const fields = [...region.querySelectorAll("textarea, input[type=text]")];
  return fields.some((field) => field === document.activeElement || field.value !== field.defaultValue);
}

document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (!isLive(event)) return;
  const region = event.detail.elt;
  const cause = causeOfFailure(event.detail.xhr, region);
  if (cause) showLost(cause, region);
  else {
    lost.hidden = true;
    region.classList.remove("frozen");
  }
  if (cause || isBeingEdited(region)) event.preventDefault();
});

for (const failure of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, (event) => isLive(event) && showLost("server", event.detail.elt));
}

// A phone that wakes up must not show the past until the next poll.
function refreshLiveRegions() {
  if (!document.hidden) document.querySelectorAll("[data-live]").forEach((region) => htmx.trigger(region, "refresh"));
}
document.addEventListener("visibilitychange", refreshLiveRegions);
window.addEventListener("online", refreshLiveRegions);

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submit]")) event.target.form.requestSubmit();
});

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-print]")) print();
  if (!event.target.closest(".account")) document.querySelector(".account")?.removeAttribute("open");
});
