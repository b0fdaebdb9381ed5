// A display that met a server error comes back by itself. It asks first, as the browser's own error page never retries.
setInterval(async () => {
  const answer = await fetch(location.href, { method: "HEAD" }).catch(() => null);
  if (answer && answer.status < 500) location.reload();
}, 15000);
