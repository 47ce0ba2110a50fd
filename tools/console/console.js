// The server draws the whole page from its URL. This script keeps it current, and handles the keyboard.
"use strict";

const refreshInterval = 300; // milliseconds
const patience = 2500;

let receivedAt = Date.now();
let newestRequest = 0;
let pointerDown = false;

// morph changes an element until it equals another. Replacing it would lose focus, hovering and selected text.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh) || (old.matches("select") && old === document.activeElement)) return;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const had = [...old.childNodes], wanted = [...fresh.childNodes];
  wanted.forEach((child, i) => (had[i] ? morph(had[i], child) : old.append(child)));
  had.slice(wanted.length).forEach((child) => child.remove());
}

async function refresh() {
  const request = ++newestRequest;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(2 * patience) });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    receivedAt = Date.now();
    // A bar that moved between the press and the release of a button would miss its click.
    if (request !== newestRequest || pointerDown) return;
    // As bars leave the timeline, each element comes to show another, so keep the focus with its link.
    const focused = document.activeElement.closest(".timeline a"), title = focused?.getAttribute("aria-label");
    morph(document.body, page.body);
    if (focused && (!focused.isConnected || focused.getAttribute("aria-label") !== title)) {
      [...document.querySelectorAll(".timeline a")].find((a) => a.getAttribute("aria-label") === title)?.focus({ preventScroll: true });
    }
  } catch {
    // showAge says so if it lasts.
  }
}

function showAge() {
  const age = Date.now() - receivedAt;
  if (document.hidden || age < patience) return;
  document.getElementById("lost-for").textContent = age < 120e3 ? `${Math.floor(age / 1e3)} s` : `${Math.floor(age / 60e3)} min`;
  document.getElementById("lost").hidden = false;
}

function followURL() {
  const box = document.querySelector("#search input");
  if (box !== document.activeElement) box.value = new URLSearchParams(location.search).get("q") ?? "";
  refresh();
}

function go(url, replace) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  followURL();
}

function search(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
  go(`?${query}`, new URLSearchParams(location.search).has("q"));
}

// neighbour returns the link next to one in the timeline: along its lane, or the nearest in the next lane.
function neighbour(from, key) {
  const lanes = [...document.querySelectorAll(".timeline .lane:has(a)")];
  if (!from) return lanes[0]?.querySelector("a");
  const x = (a) => { const box = a.getBoundingClientRect(); return box.left + box.width / 2; };
  const linksOf = (lane) => [...lane.querySelectorAll("a")].sort((a, b) => x(a) - x(b));
  const lane = from.closest(".lane"), step = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
  if (key === "ArrowLeft" || key === "ArrowRight") return linksOf(lane)[linksOf(lane).indexOf(from) + step];
  const next = lanes[lanes.indexOf(lane) + step];
  return next && linksOf(next).reduce((best, a) => (Math.abs(x(a) - x(from)) < Math.abs(x(best) - x(from)) ? a : best));
}

document.addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (!href?.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(href);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const inTimeline = event.target.closest(".timeline a");
  const control = document.querySelector(`[data-key="${CSS.escape(event.key === "=" ? "+" : event.key)}"]`);
  if (control) control.click();
  else if (event.key === "/") document.querySelector("#search input").focus();
  // Outside the timeline, the up and down keys still scroll.
  else if (event.key.startsWith("Arrow") && (inTimeline || event.key === "ArrowRight")) neighbour(inTimeline, event.key)?.focus();
  else return;
  event.preventDefault();
});

document.addEventListener("input", (event) => event.target.form?.id === "search" && search(event.target.form));

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (event.target.id === "search") return search(event.target);
  const body = new URLSearchParams(new FormData(event.target, event.submitter));
  await fetch(event.target.getAttribute("action"), { method: "POST", body, redirect: "manual" }).catch(() => {});
  refresh();
});

document.addEventListener("pointerdown", (event) => (pointerDown = event.button === 0 && !!event.target.closest(".timeline")));
for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, () => (pointerDown = false));
addEventListener("popstate", followURL);
document.addEventListener("visibilitychange", () => document.hidden || refresh());

setInterval(showAge, 500);
(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, refreshInterval));
    if (!document.hidden) await refresh();
  }
})();
