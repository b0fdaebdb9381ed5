// A kiosk that forgets its cookies starts at /login#token=…. What follows "#" reaches no server's log.
"use strict";

function signInFromAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("display");
  form.elements.token.value = token;
  form.requestSubmit();
}

signInFromAddress();
window.addEventListener("hashchange", signInFromAddress);
