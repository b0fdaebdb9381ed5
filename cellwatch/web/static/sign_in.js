// A kiosk that forgets its cookies starts at /login#token=…. What follows "#" reaches no server's log.
"use strict";

const token = new URLSearchParams(location.hash.slice(1)).get("token");
if (token) {
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("display");
  form.elements.token.value = token;
  form.requestSubmit();
}
