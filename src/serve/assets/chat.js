// Sends a question without leaving the page, and shows what the assistant is doing meanwhile.
"use strict";

(() => {
  const showLatest = () => document.querySelector(".turn:last-child")?.scrollIntoView({ block: "start" });

  /** @param {Response} response @returns {AsyncGenerator<{progress?: string, failed?: string, answered?: string}>} */
  async function* updates(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", piece; !(piece = await reader.read()).done; ) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
    }
  }

  /**
   * @param {URLSearchParams} fields
   * @param {(text: string) => void} tell
   * @returns {Promise<{failed?: string, answered?: string} | undefined>} nothing, if the answer broke off
   */
  async function ask(fields, tell) {
    const response = await fetch(new URL("ai/chat", document.baseURI), { method: "POST", headers: { "Headgate-Purpose": "form" }, body: fields });
    if (response.status === 204) return void location.assign(response.headers.get("Location"));
    if (!response.ok) return { failed: new DOMParser().parseFromString(await response.text(), "text/html").body.textContent };
    for await (const update of updates(response)) {
      if (update.progress === undefined) return update;
      tell(update.progress);
    }
  }

  /** @param {HTMLFormElement} form @param {HTMLElement | null} button */
  async function send(form, button) {
    const pending = document.getElementById("pending");
    const [asked, progress, fault] = pending.children;
    const fields = new URLSearchParams(new FormData(form, button));
    const typed = fields.has("choice") ? "" : form.question.value;
    Object.assign(asked, { textContent: fields.get("choice") ?? typed, hidden: false });
    progress.textContent = pending.dataset.thinking;
    fault.hidden = true;
    if (typed) form.question.value = "";
    form.setAttribute("aria-busy", "true");
    form.scrollIntoView({ block: "nearest" });

    const outcome = await ask(fields, (text) => { progress.textContent = text; }).catch(() => undefined);
    if (outcome?.answered) {
      const next = new URL(`.${outcome.answered}`, document.baseURI);
      if (next.pathname !== location.pathname) return location.assign(next);
      await Headgate.refresh();
      showLatest();
    } else {
      Object.assign(fault, { textContent: outcome?.failed ?? pending.dataset.lost, hidden: false });
      form.question.value ||= typed;
    }
    asked.hidden = true;
    progress.textContent = "";
    form.removeAttribute("aria-busy");
  }

  // Before the console's own listener.
  document.addEventListener("submit", (event) => {
    if (event.target.id !== "ask") return;
    event.preventDefault();
    if (!document.getElementById("pending").children[0].hidden) return;
    send(event.target, event.submitter);
  }, true);

  // Enter also ends a Korean syllable, and a phone's keyboard has no Shift+Enter.
  document.addEventListener("keydown", (event) => {
    const sends = event.key === "Enter" && !event.shiftKey && !event.isComposing && !matchMedia("(pointer: coarse)").matches;
    if (!sends || !event.target.matches("#ask textarea")) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  });

  if (document.querySelectorAll(".turn").length > 1) showLatest();
  if (!matchMedia("(pointer: coarse)").matches) document.querySelector("#ask textarea")?.focus({ preventScroll: true });
})();
