// Refreshes the ticket page, without losing what is being typed into it.

import { localiseTimes } from "./desk.js";

const REFRESH_MS = 5_000;
const TIMEOUT_MS = 10_000;
const DOUBLE_CLICK_MS = 1_000;

/** @param {ParentNode} root @param {string} name */
const field = (root, name) => /** @type {HTMLInputElement} */ (root.querySelector(`[name="${name}"]`));

/** A key that identifies a control in both the current and the refreshed page. @param {Element} control */
const identity = (control) =>
  control.matches("input, select, textarea") ? control.getAttribute("name") : `${control.tagName} ${control.textContent}`;

/** @param {ParentNode} root @param {Element} control */
const counterpart = (root, control) =>
  [...root.querySelectorAll("a, button, input, select, summary, textarea")].find((other) => identity(other) === identity(control));

/**
 * Shows the newer ticket. A form that is being filled in keeps its fields and its old version, so that the server
 * refuses it if the ticket has changed in a way that matters.
 * @param {HTMLElement} form
 * @param {HTMLElement} fresh
 */
function replaceTicket(form, fresh) {
  const focused = form.contains(document.activeElement) ? document.activeElement : null;
  const top = focused?.getBoundingClientRect().top ?? 0;
  for (const summary of form.querySelectorAll("details[open] > summary")) {
    counterpart(fresh, summary)?.parentElement?.setAttribute("open", "");
  }
  const typed = [...form.querySelectorAll("[data-typed]")];
  if (typed.length > 0) {
    for (const kept of [...typed, field(form, "version"), field(form, "idempotency_key")]) counterpart(fresh, kept)?.replaceWith(kept);
    for (const kept of typed) while (kept.closest("[hidden]")) kept.closest("[hidden]")?.removeAttribute("hidden");
  }
  form.replaceChildren(...fresh.childNodes);
  form.dataset.version = fresh.dataset.version;
  form.querySelector("#changed")?.toggleAttribute("hidden", typed.length === 0);
  // The confirmation message describes an older state of the ticket.
  document.querySelector("main > .message.good")?.remove();

  const successor = focused && counterpart(form, focused);
  if (!(successor instanceof HTMLElement)) return;
  successor.focus({ preventScroll: true });
  if (scrollY > 0) scrollBy(0, successor.getBoundingClientRect().top - top);
}

/** @param {HTMLElement} form */
async function refresh(form) {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(form.id);
  if (!fresh) throw new Error(`the refresh was answered with ${answer.status} and another page`);
  localiseTimes(fresh);
  // Update the CSRF token, because the person may have signed in again in another tab.
  field(form, "csrf").value = field(fresh, "csrf").value;
  // Replacing a button between its press and its release would lose the click.
  if (form.matches(":active")) return;
  if (fresh.dataset.version !== form.dataset.version) return replaceTicket(form, fresh);
  const [clock, newer] = [form, fresh].map((root) => root.querySelector("#standing"));
  if (newer && !clock?.isEqualNode(newer)) clock?.replaceWith(newer);
}

/** @param {HTMLElement} form */
async function poll(form) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const isCurrent = await refresh(form).then(() => true, () => false);
    document.getElementById("stale")?.toggleAttribute("hidden", isCurrent);
  }
}

const form = document.getElementById("ticket");
if (form) {
  form.addEventListener("input", ({ target }) => target instanceof Element && target.setAttribute("data-typed", ""));
  // Ignore a double click. After a transfer to a desk that the key cannot see, the second request would get a 404.
  let sentAt = -Infinity;
  form.addEventListener("submit", (event) => {
    if (event.timeStamp - sentAt < DOUBLE_CLICK_MS) event.preventDefault();
    else sentAt = event.timeStamp;
  });
  void poll(form);
}
