// Draws series of one unit with uPlot. It knows nothing of where they come from.
"use strict";

/** @typedef {[number, [number, number, number] | null]} Point a time, with a mean, a least and a greatest value, or a gap */
/** @typedef {{ label: string, index: number, points: Point[] }} Line */
/** @typedef {{ unit: string, lines: Line[], from: number, to: number, step: number, timeLabel: string,
 *   shaded: () => [number, number][], select: (from: number, to: number) => void }} Drawing */

window.drawPlot = (() => {
  const DAY = 86_400;
  const DASHES = [[], [8, 4], [2, 3]];
  const NARROWEST_DRAG = 12;
  const [timeZone, language] = [document.body.dataset.zone, document.documentElement.lang === "ko" ? "ko" : "en-GB"];

  /** @param {Intl.DateTimeFormatOptions} parts */
  function format(parts) {
    const formatter = new Intl.DateTimeFormat(language, { timeZone, hourCycle: "h23", ...parts });
    return (/** @type {number} */ second) => formatter.format(second * 1000);
  }
  const [clock, date] = [{ hour: "2-digit", minute: "2-digit" }, { month: "short", day: "numeric" }];
  const [minute, second, day] = [format(clock), format({ ...clock, second: "2-digit" }), format(date)];
  const [month, fullDay] = [format({ year: "numeric", month: "short" }), format({ ...date, year: "numeric" })];

  /** @param {number} at @param {number} apart from the next tick, in seconds */
  function tick(at, apart) {
    if (apart >= 28 * DAY) return month(at);
    if (apart < 60) return second(at);
    return apart >= DAY || minute(at) === "00:00" ? day(at) : minute(at);
  }

  /** uPlot hears only a mouse. @param {uPlot} plot @param {(left: number, right: number) => void} select */
  function hearTouch(plot, select) {
    let start = 0;
    const across = (/** @type {PointerEvent} */ event) => Math.min(Math.max(event.clientX - plot.over.getBoundingClientRect().left, 0), plot.over.clientWidth);
    const mark = (/** @type {number} */ left, /** @type {number} */ width) => plot.setSelect({ left, width, top: 0, height: plot.over.clientHeight }, false);
    /** @param {string} name @param {(x: number) => void} act */
    const on = (name, act) => plot.over.addEventListener(name, (event) => event.pointerType === "mouse" || act(across(event)));
    on("pointerdown", (x) => { start = x; plot.setCursor({ left: x, top: 1 }); });
    on("pointermove", (x) => mark(Math.min(start, x), Math.abs(x - start)));
    on("pointercancel", () => mark(0, 0));
    on("pointerup", (x) => { mark(0, 0); select(Math.min(start, x), Math.max(start, x)); });
  }

  /** @param {HTMLElement} parent @param {Drawing} drawing @returns {uPlot} */
  return (parent, { unit, lines, from, to, step, timeLabel, shaded, select }) => {
    const style = getComputedStyle(parent);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
    const colourOf = (/** @type {Line} */ line) => colour(`series-${(line.index % 6) + 1}`);
    // Joining leaves `undefined` where only another line has a point, and keeps `null`, which is a gap.
    const data = uPlot.join(lines.map(({ points }) => [points.map(([at]) => at), ...[0, 1, 2].map((part) => points.map(([, values]) => values?.[part] ?? null))]));
    const axis = { stroke: colour("muted"), font: "12px system-ui, sans-serif", grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
    const value = (/** @type {uPlot} */ _, /** @type {number | null} */ number) => (number == null ? "–" : `${number} ${unit}`);
    const edge = { class: "band-edge", stroke: "transparent", width: 0, points: { show: false }, value: () => "" };
    /** A point with a gap on both sides has no line to be seen by. @param {uPlot} plot @param {number} index */
    const alone = (plot, index) => {
      const own = plot.data[index].map((number, at) => [number, at]).filter(([number]) => number !== undefined);
      return own.filter(([number], at) => number !== null && own[at - 1]?.[0] == null && own[at + 1]?.[0] == null).map(([, at]) => at);
    };
    const series = lines.flatMap((line, at) => [
      { label: line.label, stroke: colourOf(line), width: 1.75, dash: DASHES[at % 3].map((length) => length * devicePixelRatio), value, points: { show: false, filter: alone, fill: colourOf(line) } },
      edge,
      edge,
    ]);
    const selectPixels = (/** @type {number} */ left, /** @type {number} */ right) => right - left >= NARROWEST_DRAG && select(plot.posToVal(left, "x"), plot.posToVal(right, "x"));
    const shade = (/** @type {uPlot} */ { ctx, bbox, valToPos }) => {
      ctx.save();
      ctx.fillStyle = `${colour("water")}38`;
      ctx.beginPath();
      for (const span of shaded()) {
        const [left, right] = span.map((at) => valToPos(at, "x", true));
        ctx.rect(left, bbox.top, Math.max(right - left, devicePixelRatio), bbox.height);
      }
      ctx.fill();
      ctx.restore();
    };
    const plot = new uPlot({
      width: parent.clientWidth - 16,
      height: innerWidth < 640 ? 180 : 220,
      padding: [8, 16, 0, 0],
      tzDate: (at) => uPlot.tzDate(new Date(at * 1000), timeZone),
      scales: { x: { range: [from, to] } },
      axes: [{ ...axis, size: 28, space: 72, values: (_, ticks, __, ___, apart) => ticks.map((at) => tick(at, apart)) }, { ...axis, size: 48, gap: 2 }],
      series: [{ label: timeLabel, value: (_, at) => (at == null ? "–" : step >= DAY ? fullDay(at) : `${day(at)} ${(step < 60 ? second : minute)(at)}`) }, ...series],
      bands: lines.map((line, at) => ({ series: [3 * at + 3, 3 * at + 2], fill: `${colourOf(line)}2e` })),
      legend: { markers: { dash: (_, index) => ["solid", "dashed", "dotted"][Math.floor((index - 1) / 3) % 3] } },
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false },
        sync: { key: "history", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
        bind: { dblclick: () => null },
        // The nearest point that this line has, or its gap.
        dataIdx(own, index, nearest) {
          const steps = Array.from({ length: 41 }, (_, count) => nearest + (count % 2 ? -(count + 1) / 2 : count / 2));
          return index ? (steps.find((at) => own.data[index][at] !== undefined) ?? nearest) : nearest;
        },
      },
      hooks: {
        drawClear: [shade],
        setSelect: [({ select: { left, width } }) => selectPixels(left, left + width)],
        // A line's band goes and comes with it.
        setSeries: [(own, index, { show }) => index % 3 === 1 && show !== undefined && [1, 2].forEach((part) => own.setSeries(index + part, { show }))],
      },
    }, data, parent);
    hearTouch(plot, selectPixels);
    return plot;
  };
})();
