// A cell's indicators, states and labels, stacked on one time axis.
"use strict";

(() => {
  const DAY = 86400;
  const DATE = "{YYYY}-{MM}-{DD}";
  const RELOAD_SECONDS = 300;
  const box = document.getElementById("charts");
  const pointed = document.getElementById("pointed");
  const spans = [...document.querySelectorAll("#trends [data-source]")];
  const theme = getComputedStyle(document.documentElement);
  const colour = (name) => theme.getPropertyValue(`--${name}`).trim();
  const rem = () => parseFloat(theme.fontSize);
  const font = (scale, weight = 400) => `${weight} ${Math.round(0.75 * rem() * scale)}px ${theme.fontFamily}`;
  const TONES = { alarm: colour("alarm"), watch: colour("watch"), normal: "#c9cfd4", unknown: colour("raised") };
  let trends, plots = [], newestRequest = 0;

  const onPlantClock = (time) => uPlot.tzDate(new Date(time * 1000), trends.zone);
  const written = (pattern, time) => uPlot.fmtDate(pattern)(onPlantClock(time));

  function element(tag, parent, text = "") {
    return Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text });
  }

  function usualStep(times) {
    const steps = times.slice(1).map((time, at) => time - times[at]).sort((a, b) => a - b);
    return steps[Math.floor(steps.length * 0.75)] ?? DAY;
  }

  // A line must not bridge a silence as if values had been measured in it.
  function withGaps(times, values, holds) {
    const longest = Math.max(2.5 * usualStep(times), holds);
    const points = times.flatMap((time, at) =>
      times[at + 1] - time > longest ? [[time, values[at]], [time + 1, null]] : [[time, values[at]]]);
    return [points.map((point) => point[0]), points.map((point) => point[1])];
  }

  function nearest(times, time, within) {
    const distances = times.map((each) => Math.abs(each - time));
    const at = distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0);
    return distances[at] <= within ? at : -1;
  }

  function ticks(plot, times, axis, space, step) {
    const pattern = step >= 28 * DAY ? "{YYYY}-{MM}" : step >= DAY ? "{MM}-{DD}" : "{MM}-{DD} {HH}:{mm}";
    return times.map((time) => written(pattern, time));
  }

  // `tell` writes the row's readout for the time under the pointer, or for none.
  function addRow({ kind, title, unit, height, data, series = [{ show: false }], range, draw, tell }) {
    const row = Object.assign(element("div", box), { className: `chart ${kind}` });
    const header = element("header", row);
    if (title) element("small", element("h3", header, `${title} `), unit);
    const readout = element("p", header);
    const holder = element("div", row);
    const text = { font: font(1), stroke: colour("muted"), ticks: { show: false } };
    const grid = { show: kind === "indicator", stroke: "#1a21270f", width: 1 };
    const margin = (trends.until - trends.since) / 100;
    const hasTicks = kind === "axis" || (kind === "indicator" && innerWidth <= 760);
    const options = {
      width: holder.clientWidth,
      height: (height + (hasTicks ? 1.4 : 0)) * rem(),
      padding: kind === "indicator" ? [8, 20, hasTicks ? 0 : 8, 0] : [0, 20, 0, 0],
      tzDate: onPlantClock,
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: "cell" } },
      scales: { x: { range: [trends.since - margin, trends.until + margin] }, y: { range: range ?? [0, 1] } },
      axes: [
        { ...text, grid, gap: 3, space: 4.5 * rem(), size: hasTicks ? 1.4 * rem() : 0, values: hasTicks ? ticks : () => [] },
        { ...text, grid: { show: false }, size: 2.6 * rem(), space: 1.15 * rem(), values: (plot, values) => values.map((value) => (range ? String(+value.toFixed(3)) : "")) },
      ],
      series: [{}, ...series],
      hooks: { ...draw, setCursor: [(plot) => tell?.(readout, plot.cursor.left >= 0 ? plot.posToVal(plot.cursor.left, "x") : null)] },
    };
    plots.push(new uPlot(options, data ?? [[trends.since, trends.until], [0, 1]], holder));
    tell?.(readout, null);
  }

  // Gives `paint` the canvas, clipped to the plot, and the positions of times and values on it.
  const painter = (paint) => [(plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, 0, bbox.width, ctx.canvas.height);
    ctx.clip();
    ctx.setLineDash([]);
    Object.assign(ctx, { font: font(devicePixelRatio, 700), textAlign: "center", textBaseline: "middle", lineWidth: devicePixelRatio });
    paint(ctx, (time) => Math.round(plot.valToPos(time, "x", true)), (value) => plot.valToPos(value, "y", true));
    ctx.restore();
  }];

  function paintBlock(ctx, { letter, tone }, left, right, top, bottom) {
    ctx.fillStyle = TONES[tone];
    ctx.fillRect(left, top, Math.max(right - left, 1), bottom - top);
    if (right - left < ctx.measureText(letter).width + 2) return;
    ctx.strokeStyle = colour("line");
    if (tone === "unknown") ctx.strokeRect(left + 0.5, top + 0.5, right - left - 1, bottom - top - 1);
    ctx.fillStyle = tone === "alarm" ? "#fff" : colour("ink");
    ctx.fillText(letter, (left + right) / 2, (top + bottom) / 2 + devicePixelRatio);
  }

  function spellsOf(states, step) {
    const spells = [];
    for (const state of states) {
      const last = spells.at(-1);
      const follows = last && state.time - last.until <= step;
      if (follows) last.until = Math.max(last.since, state.time - step / 2);
      if (follows && last.letter === state.letter) last.until = state.time + step / 2;
      else spells.push({ ...state, since: state.time - step / 2, until: state.time + step / 2 });
    }
    return spells;
  }

  function addStates({ states }) {
    const spells = spellsOf(states, usualStep(states.map((state) => state.time)));
    addRow({
      kind: "strip", title: box.dataset.states, height: 1.9,
      draw: { draw: painter((ctx, x, y) => spells.forEach((spell) => paintBlock(ctx, spell, x(spell.since), x(spell.until), y(0.9), y(0.1)))) },
      tell: (readout, time) => (readout.textContent = spells.find((spell) => spell.since <= time && time < spell.until)?.title ?? ""),
    });
  }

  function addLabels({ labels, since, until }) {
    const half = 0.5 * rem() * devicePixelRatio;
    const paint = (ctx, x, y) => labels.forEach((label) => {
      paintBlock(ctx, label, x(label.time) - half, x(label.time) + half, y(0.85), y(0.25));
      ctx.fillStyle = colour("ink");
      if (label.noted) ctx.fillRect(x(label.time) - half, y(0.22), 2 * half, 2 * devicePixelRatio);
    });
    addRow({
      kind: "strip", title: box.dataset.labels, height: 1.9, draw: { draw: painter(paint) },
      tell: (readout, time) => {
        const label = labels[nearest(labels.map((each) => each.time), time, (until - since) / 60)];
        if (time === null) pointed.textContent = `${written(DATE, since)} – ${written(DATE, until)}`;
        else if (label) pointed.textContent = `${written(`${DATE} {HH}:{mm}`, label.time)} · ${label.title}`;
        else pointed.textContent = written(DATE, time);
      },
    });
  }

  function addIndicator({ title, unit, decimals, holds, times, values, lower, upper, median_times, medians }) {
    const known = [...values, ...lower, ...upper, ...medians].filter((value) => value !== null);
    const least = known.reduce((a, b) => Math.min(a, b)), most = known.reduce((a, b) => Math.max(a, b));
    const slack = (most - least) / 10 || 1, step = usualStep(times);
    const shown = (value) => value.toFixed(decimals + 1).replace(/\.?0$/, "");
    const paintBand = (ctx, x, y) => times.forEach((time, at) => {
      const left = x(at ? time : time - step / 2), right = x(times[at + 1] ?? time + step / 2);
      ctx.fillStyle = "#dbe3ea";
      if (lower[at] !== null) ctx.fillRect(left, y(upper[at]), right - left, y(lower[at]) - y(upper[at]));
    });
    const paintFlags = (ctx, x, y) => times.forEach((time, at) => {
      if (lower[at] === null || (lower[at] <= values[at] && values[at] <= upper[at])) return;
      const size = (times.length > 200 ? 0.2 : 0.33) * rem() * devicePixelRatio;
      const diamond = new Path2D(`M${x(time)} ${y(values[at]) - size}l${size} ${size} ${-size} ${size} ${-size} ${-size}z`);
      Object.assign(ctx, { fillStyle: colour("flag"), strokeStyle: colour("ink") });
      ctx.fill(diamond);
      ctx.stroke(diamond);
    });
    addRow({
      kind: "indicator", title, unit, height: upper.some((limit) => limit !== null) ? 6.5 : 5,
      range: [least - (least > 0 ? slack : slack / 2), most + slack],
      data: uPlot.join([withGaps(median_times, medians, holds), withGaps(times, values, holds)]),
      series: [
        { stroke: "#6285a8", width: 1.5, dash: [5, 4], points: { show: false } },
        { stroke: colour("ink"), width: times.length > 200 ? 1 : 1.5, points: { show: true, size: times.length > 100 ? 1.5 : 4, width: 0, fill: colour("ink") } },
      ],
      draw: { drawClear: painter(paintBand), draw: painter(paintFlags) },
      tell: (readout, time) => {
        const at = time === null ? times.length - 1 : nearest(times, time, step);
        const median = medians[nearest(median_times, times[at], step)];
        readout.replaceChildren();
        element("strong", readout, at < 0 ? "–" : shown(values[at]));
        if (median !== undefined) readout.append(`  ${box.dataset.median} ${shown(median)}`);
      },
    });
  }

  function draw() {
    box.style.minHeight = `${box.offsetHeight}px`; // or the page would jump
    plots.splice(0).forEach((plot) => plot.destroy());
    box.replaceChildren();
    document.getElementById("trends-empty").hidden = trends.indicators.length > 0;
    if (trends.indicators.length) {
      addRow({ kind: "axis", height: 0.1 });
      addStates(trends);
      addLabels(trends);
      trends.indicators.forEach(addIndicator);
      if (innerWidth > 760) addRow({ kind: "axis", height: 0.1 });
    }
    box.style.minHeight = "";
  }

  async function load(link = spans.find((span) => span.ariaCurrent)) {
    const request = ++newestRequest;
    box.ariaBusy = "true";
    const answer = await fetch(link.dataset.source, { headers: { Accept: "application/json" } })
      .then((response) => (response.ok ? response.json() : null), () => null);
    if (request !== newestRequest) return;
    box.ariaBusy = "false";
    document.getElementById("trends-failed").hidden = Boolean(answer);
    if (!answer) return;
    spans.forEach((span) => (span.ariaCurrent = span === link ? "true" : null));
    trends = answer;
    draw();
  }

  for (const link of spans) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      history.replaceState(null, "", link.href);
      load(link);
    });
  }
  let width = box.clientWidth;
  new ResizeObserver(() => {
    if (trends && box.clientWidth !== width) requestAnimationFrame(draw);
    width = box.clientWidth;
  }).observe(box);
  setInterval(() => document.hidden || load(), RELOAD_SECONDS * 1000);
  document.fonts.ready.then(() => load());
})();
