// What every page does: confirmations, printing and the account menu.
"use strict";

// On a phone, the current tab may be off the side of its row.
for (const tab of document.querySelectorAll(":is(.tabs, .segments) [aria-current]")) {
  const [row, box] = [tab.parentElement, tab.getBoundingClientRect()];
  row.scrollLeft += box.left + box.width / 2 - innerWidth / 2;
}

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
