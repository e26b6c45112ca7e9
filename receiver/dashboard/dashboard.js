// Keeps the page current: fetches it again when a forecast changes, and now and then for the ages.
"use strict";

const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 15000;
const PATIENCE_MS = 20000;

const link = document.getElementById("link");
const station = new URLSearchParams(location.search).get("station");
let events = null;
let timer = 0;
let dueMs = Infinity;
let fetching = false;
let changed = false;
let fetchedMs = -Infinity;
let shown = new Map();

function showLink(working) {
    link.className = working ? "good" : "bad";
    link.textContent = working ? "Live" : "Receiver unreachable";
}

// Replaces only the parts that differ, and keeps the reader's open tables, scrolling and focus.
function show(fresh) {
    const live = document.getElementById("live");
    const focused = live.contains(document.activeElement) && document.activeElement.getAttribute("href");
    const parts = [...fresh.children];
    const now = new Map();
    parts.forEach((part, index) => {
        const old = live.children[index];
        const markup = part.outerHTML;
        if (old && shown.get(old) === markup) {
            now.set(old, markup);
            return;
        }
        now.set(part, markup);
        if (!old) {
            live.append(part);
            return;
        }
        const scrolled = (old.querySelector(".table") ?? old).scrollLeft;
        if (part.tagName === "DETAILS") part.open = live.querySelector("details")?.open ?? part.open;
        old.replaceWith(part);
        (part.querySelector(".table") ?? part).scrollLeft = scrolled;
    });
    while (live.children.length > parts.length) live.lastElementChild.remove();
    shown = now;
    if (focused) [...live.querySelectorAll("a")].find(a => a.getAttribute("href") === focused)?.focus({preventScroll: true});
}

function schedule(pauseMs) {
    const wantedMs = Math.max(fetchedMs + pauseMs, performance.now());
    if (fetching || document.hidden || wantedMs >= dueMs) return;
    clearTimeout(timer);
    dueMs = wantedMs;
    timer = setTimeout(refresh, wantedMs - performance.now());
}

function noteChange() {
    changed = true;
    schedule(SHORTEST_PAUSE_MS);
}

async function refresh() {
    fetching = true;
    changed = false;
    try {
        // Not location.href, which may hold a user name that fetch() refuses.
        const address = location.origin + location.pathname + location.search;
        const response = await fetch(address, {cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS)});
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        show(page.getElementById("live"));
        document.title = document.querySelector("h1").textContent = page.title;
        showLink(true);
    } catch {
        showLink(false);
    }
    fetching = false;
    fetchedMs = performance.now();
    dueMs = Infinity;
    if (!document.hidden && (!events || events.readyState === EventSource.CLOSED)) listen();
    schedule(changed ? SHORTEST_PAUSE_MS : LONGEST_PAUSE_MS);
}

function listen() {
    const path = station ? `v1/events?station=${encodeURIComponent(station)}` : "v1/events";
    const source = (events = new EventSource(new URL(path, location.origin + location.pathname)));
    // On opening too, for what changed while there was no stream.
    source.addEventListener("open", noteChange);
    source.addEventListener("error", () => source.readyState === EventSource.CONNECTING && noteChange());
    source.addEventListener("forecast", () => {
        // A busy fleet sends thousands a second, and one is enough: the next refresh listens again.
        if (changed && !station) source.close();
        noteChange();
    });
}

// A browser allows six connections to a host, so a tab that is out of sight holds none.
function followVisibility() {
    events?.close();
    clearTimeout(timer);
    dueMs = Infinity;
    if (document.hidden) return;
    listen();
    schedule(LONGEST_PAUSE_MS);
}

document.addEventListener("visibilitychange", followVisibility);
followVisibility();
