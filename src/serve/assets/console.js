// What every page does: keeps itself up to date, says when it cannot, and sends forms in place.
"use strict";

window.Headgate = (() => {
  const { body } = document;
  /** The server speaks at least every 10 s. */
  const LONGEST_SILENCE_MS = 25_000;
  const ANSWER_WITHIN_MS = 20_000;
  const RETRY_MS = 3000;
  /** Ages and "time left" move on even when nothing happens. */
  const REFRESH_EVERY_MS = 60_000;

  /** @param {string} path from the site's root */
  const address = (path) => new URL(`.${path}`, document.baseURI).href;
  /** @param {string} html */
  const parse = (html) => new DOMParser().parseFromString(html, "text/html");
  /** @param {string} name @param {string} [detail] */
  const announce = (name, detail) => document.dispatchEvent(new CustomEvent(`headgate:${name}`, { detail }));

  // The server's clock is the one that counts.
  let clockOffset = Number(body.dataset.now) - Date.now();
  const now = () => Date.now() + clockOffset;
  let lastContact = now();
  let lastRefresh = Date.now();

  /** @param {boolean} isOffline */
  function setOffline(isOffline) {
    const banner = document.getElementById("offline");
    const time = { timeZone: body.dataset.zone, timeStyle: "medium", hourCycle: "h23" };
    if (isOffline && banner.hidden) banner.querySelector("time").textContent = new Date(lastContact).toLocaleTimeString("en-GB", time);
    banner.hidden = !isOffline;
    body.classList.toggle("offline", isOffline);
  }

  let flashTimer = 0;
  /** @param {string} text */
  function flash(text) {
    const place = document.getElementById("flash");
    place.textContent = text;
    clearTimeout(flashTimer);
    flashTimer = setTimeout(() => place.replaceChildren(), 4000);
  }

  function tick() {
    if (body.classList.contains("offline")) return;
    const two = (/** @type {number} */ count) => String(count % 60).padStart(2, "0");
    for (const element of document.querySelectorAll("[data-ends]")) {
      const [end, start] = [Number(element.dataset.ends), Number(element.dataset.starts)];
      const seconds = Math.max(0, Math.round((end - now()) / 1000));
      const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
      if (element instanceof HTMLProgressElement) element.value = end > start ? (now() - start) / (end - start) : 1;
      else element.textContent = `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(seconds)}`;
    }
  }

  function addCopyButtons() {
    for (const text of document.querySelectorAll(".copy:not(:has(+ .copier))")) {
      const button = Object.assign(document.createElement("button"), { type: "button", className: "copier small", textContent: body.dataset.copy });
      if (navigator.clipboard) text.after(button);
    }
  }

  // Updating in place

  /** Forms that hold something of the person's: typing, or an answer to read. */
  const inUse = new WeakSet();
  /** @param {Element} form @returns {string} what it acts on */
  const subject = (form) =>
    JSON.stringify([form.getAttribute("action"), ...[...form.querySelectorAll("input[type=hidden]:not([name=form_token])")].filter((input) => !input.closest(".result")).map((input) => input.getAttribute("value"))]);

  /** @param {Element} old @param {Element} fresh */
  function morph(old, fresh) {
    Idiomorph.morph(old, document.importNode(fresh, true), {
      ignoreActiveValue: document.activeElement?.matches("input, textarea, select") ?? false,
      callbacks: {
        beforeNodeMorphed(node, next) {
          if (!(node instanceof Element)) return true;
          if (node.hasAttribute("data-keep") && next.hasAttribute("data-keep")) return false;
          if (node.matches("input[form]") && inUse.has(node.form) && node.value === next.value) return false;
          if (inUse.has(node) && subject(node) === subject(next)) return false;
          inUse.delete(node);
          return true;
        },
        beforeAttributeUpdated: (name, node) => !(name === "open" && node.matches("details, dialog") || name === "disabled" && node.value === "approve"),
      },
    });
  }

  const SETTLE_MS = 1000;
  const approveButtons = () => [...document.querySelectorAll("button[name=decision][value=approve]")];
  const SCOPES = { state: "main [data-live]", readings: "main [data-live=readings]", all: "main" };

  /** @param {Set<string>} scopes */
  async function update(scopes) {
    // A form that leads away may have deleted what this page is about.
    const isDeparting = () => isLeaving || document.querySelector("form[aria-busy] [name=back]") && !scopes.has("all");
    if (isDeparting()) return void setTimeout(() => scopes.forEach(refresh), 500);
    const selector = [...scopes].map((scope) => SCOPES[scope]).join();
    // The answer to a form cannot be asked for again.
    const parts = "answer" in body.dataset ? [] : [...document.querySelectorAll(selector)];
    if (!parts.length && !scopes.has("state") && !scopes.has("all")) return;
    const headers = { "Headgate-Purpose": parts.length ? "refresh" : "frame" };
    const response = await fetch(address(body.dataset.here), { headers, signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });
    if (!response.ok && isDeparting()) return;
    if (response.status === 204) {
      [...document.forms].forEach(keepDraft);
      return location.assign(response.headers.get("Location"));
    }
    const fresh = parse(await response.text());
    // Signed out, or what the page was about is gone: the server's own page says which.
    if (response.status < 500 && (!response.ok || !fresh.body.dataset.now)) return location.assign(address(body.dataset.here));
    if (!response.ok) throw new Error(response.statusText);
    clockOffset = Number(fresh.body.dataset.now) - Date.now();
    if (scopes.has("state")) lastRefresh = Date.now();
    const places = new Map(approveButtons().map((button) => [button, button.getBoundingClientRect().top]));
    for (const part of [...parts, ...document.querySelectorAll("[data-frame]")]) {
      const next = fresh.getElementById(part.getAttribute("id"));
      if (!part.isConnected) continue;
      if (next) morph(part, next);
      else part.replaceChildren();
    }
    // A request that slides in under a finger must not take a tap that was meant for something else.
    for (const button of approveButtons()) {
      if (places.get(button) === button.getBoundingClientRect().top) continue;
      button.disabled = true;
      setTimeout(() => { button.disabled = false; }, SETTLE_MS);
    }
    if (source?.readyState === EventSource.OPEN) setOffline(false);
    lastContact = now();
    tick();
    addCopyButtons();
    announce("refreshed");
  }

  let wanted = new Set();
  let updates = Promise.resolve();
  /** One fetch at a time; what is asked for meanwhile makes one more. @param {keyof SCOPES} scope */
  function refresh(scope = "all") {
    if (!wanted.size) updates = updates.then(() => {
      const scopes = wanted;
      wanted = new Set();
      return update(scopes).catch(lose);
    });
    wanted.add(scope);
    return updates;
  }

  // The connection

  /** @type {EventSource | undefined} */
  let source;
  let watchdog = 0;
  let isLeaving = false;

  function hangUp() {
    clearTimeout(watchdog);
    source?.close();
  }

  function lose() {
    hangUp();
    if (!isLeaving) setOffline(true);
    // Fetching the page finds out whether it is the session that has ended.
    watchdog = setTimeout(() => { isLeaving = false; listen(); refresh("state"); }, RETRY_MS);
  }

  function listen() {
    hangUp();
    // Browsers allow few connections to one site, so a hidden tab gives its own up.
    if (document.hidden) return;
    source = new EventSource(address("/events"));
    watchdog = setTimeout(lose, LONGEST_SILENCE_MS);
    source.onerror = lose;
    source.onmessage = ({ data }) => {
      if (data === "bye") { lose(); return void refresh("state"); }
      clearTimeout(watchdog);
      watchdog = setTimeout(lose, LONGEST_SILENCE_MS);
      if (!body.classList.contains("offline") && data === "beat") lastContact = now();
      // Something may have happened between the page and its stream.
      if (data === "hello" || data === "state" || Date.now() - lastRefresh > REFRESH_EVERY_MS) refresh("state");
      else if (data === "readings") refresh("readings");
      if (data === "state" || data === "readings") announce("change", data);
    };
  }

  // Forms

  /** @param {HTMLFormElement} form @param {Node[]} nodes */
  function showResult(form, nodes) {
    let place = form.querySelector(".result");
    if (!place && !nodes.length) return;
    place ??= form.appendChild(Object.assign(document.createElement("div"), { className: "result" }));
    place.replaceChildren(...nodes);
    if (!nodes.length) return;
    inUse.add(form);
    addCopyButtons();
    place.scrollIntoView({ block: "nearest" });
  }

  // What was typed waits, in this tab alone, while the person signs in again. Passwords and files do not.

  /** @param {Element} form @returns {HTMLInputElement[]} */
  const typedIn = (form) => [...form.querySelectorAll("input:not([type=hidden], [type=password], [type=file]), select, textarea")];
  /** @param {Element} form @returns {string} the same for the same person, page and fields */
  const draftKey = (form) =>
    JSON.stringify([document.querySelector("form[action=sign-out]")?.textContent, body.dataset.here, subject(form), typedIn(form).map(({ name, type, value }) => [name, ["checkbox", "radio"].includes(type) && value])]);

  /** @param {Element} form */
  function keepDraft(form) {
    if (inUse.has(form)) sessionStorage.setItem("draft", JSON.stringify([draftKey(form), typedIn(form).map(({ value, checked }) => ({ value, checked }))]));
  }

  function restoreDraft() {
    const [key, typed] = JSON.parse(sessionStorage.getItem("draft") ?? "[]");
    sessionStorage.removeItem("draft");
    const form = key && [...document.forms].find((each) => draftKey(each) === key);
    if (!form) return;
    typedIn(form).forEach((control, at) => Object.assign(control, typed[at]));
    inUse.add(form);
    form.closest("details")?.setAttribute("open", "");
    showResult(form, [Object.assign(document.createElement("p"), { className: "note warning", role: "alert", textContent: body.dataset.notSent })]);
  }

  /** @param {HTMLFormElement} form @param {HTMLElement | null} button @param {string} action */
  async function send(form, button, action) {
    const data = new FormData(form, button);
    const response = await fetch(new URL(action, document.baseURI), {
      method: "POST",
      headers: { "Headgate-Purpose": "form" },
      body: form.getAttribute("enctype") === "multipart/form-data" ? data : new URLSearchParams(data),
    });
    if (response.status !== 204) return showResult(form, [...parse(await response.text()).body.childNodes]);

    const next = new URL(response.headers.get("Location"), location.href);
    const done = button?.dataset.done ?? form.getAttribute("data-done") ?? body.dataset.done;
    if (next.pathname + next.search !== location.pathname + location.search || "answer" in body.dataset) {
      if (next.pathname.endsWith("/sign-in")) {
        next.searchParams.set("next", body.dataset.here);
        keepDraft(form);
      } else sessionStorage.setItem("flash", done);
      isLeaving = true;
      return location.assign(next);
    }
    showResult(form, []);
    inUse.delete(form);
    HTMLFormElement.prototype.reset.call(form);
    const sheet = form.closest("details.sheet, details.menu");
    sheet?.removeAttribute("open");
    sheet?.querySelector("summary").focus();
    await refresh();
    flash(done);
  }

  document.addEventListener("submit", async (event) => {
    const [form, button] = [event.target, event.submitter];
    if (event.defaultPrevented) return;
    const question = button?.dataset.confirm ?? form.getAttribute("data-confirm");
    if (question && button?.name !== "dry_run" && !confirm(question)) return event.preventDefault();
    const action = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
    if (!action.startsWith("do/") && !form.hasAttribute("data-inline")) return;
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true");
    try {
      await send(form, button, action);
    } catch {
      showResult(form, [Object.assign(document.createElement("p"), { className: "note warning", role: "alert", textContent: body.dataset.noAnswer })]);
    } finally {
      form.removeAttribute("aria-busy");
    }
  });

  document.addEventListener("input", ({ target }) => {
    for (const form of [target.closest("form"), target.form]) if (form) inUse.add(form);
  });
  document.addEventListener("click", async ({ target }) => {
    if (!target.matches(".copier")) return;
    await navigator.clipboard.writeText(target.previousElementSibling.textContent);
    flash(body.dataset.copied);
  });
  document.addEventListener("visibilitychange", () => {
    // After a long sleep, what is on the screen is old until the server has answered.
    if (!document.hidden && now() - lastContact > LONGEST_SILENCE_MS) setOffline(true);
    listen();
  });
  addEventListener("beforeunload", () => { isLeaving = true; setTimeout(() => { isLeaving = false; }, RETRY_MS); });
  addEventListener("pageshow", ({ persisted }) => { if (persisted) { isLeaving = false; listen(); } });
  addEventListener("offline", () => { if (!["localhost", "127.0.0.1"].includes(location.hostname)) lose(); });

  const carried = sessionStorage.getItem("flash");
  sessionStorage.removeItem("flash");
  if (carried) flash(carried);
  restoreDraft();
  document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  tick();
  setInterval(tick, 1000);
  addCopyButtons();
  listen();
  return { refresh, flash, now };
})();
