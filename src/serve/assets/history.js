// The History page: keeps a period, fetches its points, and draws them.
"use strict";

(() => {
  const SHORTEST = 120;
  const LONGEST = 3650 * 86_400;
  const RELOAD_AFTER_MS = 60_000;
  /** An output that is on for more of the time than this would shade everything. */
  const SHADED_BELOW = 0.25;

  const root = document.getElementById("history");
  const [caption, fault, cards, runs] = ["caption", "fault", "plots", "runs"].map((id) => document.getElementById(id));
  const now = () => Math.ceil(Headgate.now() / 1000);

  let period = { from: Number(root.dataset.from), to: Number(root.dataset.to), follows: "follows" in root.dataset };
  let shown;
  let loadedAt = 0;
  /** @type {AbortController | undefined} */
  let loading;
  /** @type {uPlot[]} */
  let plots = [];
  /** By an output's id, what the person has chosen. @type {Map<string, boolean>} */
  const shading = new Map();

  /** @param {string} tag @param {object} properties @param {...(Node | string)} children */
  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  const isShaded = (output) => shading.get(output.device_id) ?? output.seconds < SHADED_BELOW * (shown.chart.to - shown.chart.from);

  function drawRuns() {
    const { chart, totals } = shown;
    const percent = (/** @type {number} */ seconds) => `${(100 * seconds) / (chart.to - chart.from)}%`;
    const list = runs.querySelector("ul");
    runs.hidden = !chart.runs.length;
    chart.runs.forEach((output, index) => {
      // Rows stay, so that the focus does.
      if (!list.children[index]) {
        const tick = element("input", { type: "checkbox" });
        tick.onchange = () => { shading.set(output.device_id, tick.checked); plots.forEach((plot) => plot.redraw(false)); };
        const label = element("label", { className: "check" }, tick, element("b", {}, output.name), element("span", { className: "muted" }));
        list.append(element("li", {}, label, element("div", { className: "track", ariaHidden: "true" })));
      }
      const row = list.children[index];
      row.querySelector("input").checked = isShaded(output);
      row.querySelector(".muted").textContent = totals[index];
      row.querySelector(".track").replaceChildren(...output.spans.map(([from, until]) => {
        const bar = element("i", {});
        bar.style.setProperty("--from", percent(from - chart.from));
        bar.style.setProperty("--length", percent(until - from));
        return bar;
      }));
    });
  }

  function draw() {
    if (!shown) return;
    const { chart, labels } = shown;
    const lines = chart.series.map((series, index) => ({ ...series, index, label: labels[index] }));
    const units = [...new Set(lines.map((line) => line.unit))];
    cards.style.minHeight = `${cards.offsetHeight}px`;
    plots.forEach((plot) => plot.destroy());
    plots = units.flatMap((unit, index) => {
      const own = lines.filter((line) => line.unit === unit);
      const card = cards.children[index] ?? cards.appendChild(element("section", { className: "card plot", tabIndex: 0 }));
      const kinds = [...new Set(own.map((line) => line.label.split(" · ").at(-1)))].join(", ");
      card.ariaLabel = unit ? `${kinds} (${unit})` : kinds;
      card.setAttribute("aria-describedby", "how-to-zoom");
      card.replaceChildren(element("h2", {}, card.ariaLabel));
      const filled = own.filter((line) => line.points.length);
      if (!filled.length) card.append(element("p", { className: "muted" }, root.dataset.noSamples));
      const shaded = () => chart.runs.filter(isShaded).flatMap((output) => output.spans);
      return filled.length ? [drawPlot(card, { ...chart, unit, lines: filled, timeLabel: root.dataset.time, shaded, select: show })] : [];
    });
    cards.style.minHeight = "";
    drawRuns();
  }

  /** Links, the form and the address follow the period. */
  function tell() {
    const { from, to, follows } = period;
    const fixed = `${root.dataset.devices}&from=${from}&to=${to}`;
    for (const link of root.querySelectorAll("[data-path]")) link.href = `${link.dataset.path}?${fixed}`;
    for (const button of root.querySelectorAll("[data-range]")) button.ariaPressed = String(follows && Number(button.dataset.range) === to - from);
    const fields = follows ? { range: `${to - from}s`, from: "", to: "" } : { range: "", from, to };
    for (const [name, value] of Object.entries(fields)) root.querySelector(`form [name=${name}]`).value = value;
    history.replaceState(null, "", `history?${follows ? `${root.dataset.devices}&range=${fields.range}` : fixed}`);
    return fixed;
  }

  async function load() {
    if (period.follows) period = { from: now() - (period.to - period.from), to: now(), follows: true };
    loading?.abort();
    const { signal } = (loading = new AbortController());
    loadedAt = Date.now();
    cards.ariaBusy = "true";
    let told;
    try {
      const response = await fetch(`history/points?${tell()}`, { signal });
      const answer = await response.json();
      if (response.ok) shown = answer;
      else told = answer.message;
    } catch {
      if (signal.aborted) return;
      told = root.dataset.notLoaded;
    }
    cards.ariaBusy = null;
    fault.hidden = !told;
    fault.textContent = told ?? "";
    if (told) return;
    // A chart that moves on by itself is not read out again.
    caption.ariaLive = period.follows && caption.textContent ? "off" : "polite";
    caption.textContent = shown.caption;
    draw();
  }

  /** @param {number} from @param {number} to */
  function show(from, to) {
    const length = Math.round(Math.min(Math.max(to - from, SHORTEST), LONGEST));
    const end = Math.max(Math.round((from + to + length) / 2), length);
    period = { from: end - length, to: end, follows: end >= now() };
    load();
  }

  /** @param {string} way */
  function move(way) {
    const { from, to, follows } = period;
    const half = (to - from) / 2;
    if (way === "in") return follows ? show(now() - half, now() + 1) : show(from + half / 2, to - half / 2);
    if (way === "out") return show(from - half, to + half);
    return way === "earlier" ? show(from - half, to - half) : show(from + half, to + half);
  }

  root.addEventListener("click", ({ target: { dataset } }) => {
    if (dataset.move) move(dataset.move);
    if (!dataset.range) return;
    period = { from: 0, to: Number(dataset.range), follows: true };
    load();
  });
  cards.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: "earlier", ArrowRight: "later", "+": "in", "=": "in", "-": "out" }[event.key];
    if (!way || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move(way);
  });
  document.addEventListener("headgate:change", () => {
    if (period.follows && Date.now() - loadedAt > RELOAD_AFTER_MS && !cards.matches(":hover")) load();
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  new ResizeObserver(() => plots.forEach((plot) => plot.setSize({ width: plot.root.parentElement.clientWidth - 16, height: plot.height }))).observe(cards);
  load();
})();
