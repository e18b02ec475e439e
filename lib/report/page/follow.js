// Following a running profile. A page opened from a file may not fetch, not even itself, but it may
// frame itself: the copy in the frame posts its newer data up and does nothing else.
"use strict";

const FEED = "ghcdebug-feed";

function isFeed() {
  return window.name === FEED && window.parent !== window;
}

/**
 * Only a file can frame a file. A served page tells its own origin alone.
 * @param {string} data
 */
function feed(data) {
  window.parent.postMessage(data, location.protocol === "file:" ? "*" : location.origin);
}

/**
 * The data that the file holds now, or null.
 * @returns {Promise<string | null>}
 */
function readAgain() {
  return new Promise((resolve) => {
    const frame = document.createElement("iframe");
    /** @param {string | null} data */
    const finish = (data) => {
      clearTimeout(deadline);
      window.removeEventListener("message", receive);
      frame.remove();
      resolve(data);
    };
    /** @param {MessageEvent} event */
    const receive = (event) => event.source === frame.contentWindow && finish(event.data);
    const deadline = setTimeout(finish, 10000, null);
    const address = new URL(location.href);
    address.searchParams.set(FEED, String(Date.now()));
    window.addEventListener("message", receive);
    frame.name = FEED;
    frame.hidden = true;
    frame.src = address.href;
    document.body.append(frame);
  });
}

/**
 * Looks once a second, or less often if that would keep the browser busy.
 * @param {(data: string | null) => boolean} update returns whether to go on
 */
async function follow(update) {
  for (let cost = 0, running = true; running;) {
    await new Promise((resolve) => setTimeout(resolve, Math.min(10000, Math.max(1000, 4 * cost))));
    if (document.hidden) continue;
    const start = performance.now();
    running = update(await readAgain());
    cost = performance.now() - start;
  }
}
