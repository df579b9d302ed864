// Converts times to the reader's time zone, and refreshes the regions marked `data-refresh-seconds`.

const TIMEOUT_MS = 10_000;
const IDLE_CHECK_MS = 250;
/** @type {Intl.DateTimeFormatOptions} */
const SHORT = { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
const thisYear = new Intl.DateTimeFormat(undefined, SHORT);
const otherYear = new Intl.DateTimeFormat(undefined, { ...SHORT, year: "numeric" });
const inFull = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });

/** @param {ParentNode} root */
export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    time.textContent = (moment.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(moment);
    time.title = inFull.format(moment);
  }
}

/**
 * Swaps in new content. Focus and scroll position are restored by matching links, because rows come and go.
 * @param {HTMLElement} region
 * @param {HTMLElement} fresh
 */
function replaceContent(region, fresh) {
  const before = [...region.querySelectorAll("a")];
  const focused = before.find((link) => link === document.activeElement);
  const rows = before.filter((link) => !link.closest("nav"));
  const inView = rows.map((link) => ({ link, top: link.getBoundingClientRect().top })).filter(({ top }) => top >= 0);
  const scrolled = scrollY;

  region.replaceChildren(...fresh.childNodes);

  const after = [...region.querySelectorAll("a")];
  const counterpart = (/** @type {HTMLAnchorElement} */ old) => after.find((link) => link.href === old.href);
  if (focused) (counterpart(focused) ?? after[before.indexOf(focused)] ?? after.at(-1))?.focus({ preventScroll: true });
  // At the top of the page, new rows should come into view.
  if (scrolled === 0) return;
  for (const { link, top } of inView) {
    const same = counterpart(link);
    if (same) return scrollBy(0, same.getBoundingClientRect().top - top);
  }
}

/** The last event of a mouse, pen or finger that is still on the page. @type {PointerEvent | undefined} */
let pointer;
for (const type of /** @type {const} */ (["pointerover", "pointermove", "pointerdown", "pointerup"])) {
  document.addEventListener(type, (event) => (pointer = event));
}
document.documentElement.addEventListener("pointerleave", () => (pointer = undefined));

/**
 * If a refresh would disturb the reader's selection or click, returns what they must do to let it proceed.
 * @param {HTMLElement} region
 */
function reasonToWait(region) {
  const selection = getSelection();
  if (selection?.isCollapsed === false && selection.containsNode(region, true)) return "Clear the selection";
  if (!pointer) return undefined;
  const target = document.elementFromPoint(pointer.clientX, pointer.clientY);
  const isAiming = region.contains(target) && (pointer.buttons !== 0 || target?.closest(".queue"));
  return isAiming ? "Move the pointer away" : undefined;
}

/**
 * Waits, showing a notice, until a refresh would not disturb the reader. Returns whether it had to wait.
 * @param {HTMLElement} region
 */
async function waitUntilIdle(region) {
  if (!reasonToWait(region)) return false;
  const notice = Object.assign(document.createElement("p"), { className: "message calm held", role: "status" });
  document.querySelector("main")?.append(notice);
  for (let reason; (reason = reasonToWait(region)); await sleep(IDLE_CHECK_MS)) {
    const text = `Updates are waiting. ${reason} to see them.`;
    if (notice.textContent !== text) notice.textContent = text;
  }
  notice.remove();
  return true;
}

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** @param {HTMLElement} region @returns {Promise<void>} */
async function refresh(region) {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  // A redirect means that the session has ended. Follow it, unless a text area may hold unsent text.
  if (answer.redirected && !document.querySelector("textarea")) return location.assign(answer.url);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(region.id);
  if (!fresh) throw new Error(`the refresh was answered with ${answer.status} and another page`);
  localiseTimes(fresh);
  if (region.isEqualNode(fresh)) return;
  // The fetched content may have gone stale during the wait, so fetch it again.
  if (await waitUntilIdle(region)) return refresh(region);
  replaceContent(region, fresh);
}

/** @param {HTMLElement} region */
async function poll(region) {
  const warning = document.getElementById("stale");
  for (;;) {
    await sleep(Number(region.dataset.refreshSeconds) * 1000);
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const isCurrent = await refresh(region).then(() => true, () => false);
    warning?.toggleAttribute("hidden", isCurrent);
  }
}

// Remove `done` from the URL, so that a reload or a copied link does not show the confirmation again.
const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

localiseTimes(document);
for (const region of document.querySelectorAll("[data-refresh-seconds]")) {
  if (region instanceof HTMLElement) void poll(region);
}
