// Every page works without this. It adds Ctrl+Enter to the form, and tidies the page on which the
// council sits, whose rows arrive while the document is still loading.
"use strict";

const PAUSE_BEFORE_THE_RECORD_MS = 700;
const placeholders = new Map();

function seat(row) {
  const waiting = placeholders.get(row.dataset.seat) ?? [];
  placeholders.set(row.dataset.seat, waiting);
  if (row.dataset.state === "asked") {
    waiting.push(row);
    row.hidden = false;
  } else {
    waiting.shift()?.replaceWith(row);
  }
}

const seen = new WeakSet();
const watcher = new MutationObserver(() => {
  for (const row of document.querySelectorAll("#live > [data-seat]")) {
    if (!seen.has(row)) {
      seen.add(row);
      seat(row);
    }
  }
});
watcher.observe(document.documentElement, { childList: true, subtree: true });

addEventListener("DOMContentLoaded", () => {
  watcher.disconnect();
  const record = document.querySelector("a#record");
  // Replacing the page keeps the request out of the history, where Back would send it again.
  if (record) setTimeout(() => location.replace(record.href), PAUSE_BEFORE_THE_RECORD_MS);
});

addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.closest("form#ask")?.requestSubmit();
  }
});
