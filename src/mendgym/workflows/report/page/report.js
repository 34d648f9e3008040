// Text from tasks and models reaches the page only as text nodes.
"use strict";
(() => {
  const runs = JSON.parse(document.getElementById("data").textContent);
  const COLOURS = ["#2f7ed8", "#e8830c", "#2ba36b", "#c4529e", "#8a6fdf", "#8b949e", "#d1493f"];
  const PAGE = 30;

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  // Plotly reads a little HTML in its labels.
  const escaped = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;");

  function trace(line) {
    const name = escaped(runs.length > 1 ? `${line.run}: ${line.name}` : line.name);
    if (!line.x_title) return { type: "bar", name, x: line.x.map(escaped), y: line.y };
    return { name, x: line.x, y: line.y, mode: line.x.length > 15 ? "lines" : "lines+markers" };
  }

  function drawCharts() {
    const holder = document.getElementById("charts");
    holder.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
    holder.replaceChildren();
    const lines = runs.flatMap((run) => run.lines.map((line) => ({ ...line, run: run.name })));
    const plots = [...new Set(lines.map((line) => line.chart))].map((title) => {
      const plot = element("div", "plot");
      const own = lines.filter((line) => line.chart === title);
      const ends = own.map((line) => `${line.name}, from ${line.y[0]} to ${line.y.at(-1)}`);
      Object.assign(plot, { role: "img", ariaLabel: `${title}: ${ends.join("; ")}` });
      holder.append(element("figure", "card", element("h3", "", title), plot));
      return [plot, own];
    });
    // Only now does each know its width.
    for (const [plot, own] of plots) {
      const { color, borderTopColor } = getComputedStyle(plot.parentElement);
      const axis = { gridcolor: borderTopColor, zeroline: false, fixedrange: true, automargin: true };
      const layout = {
        colorway: COLOURS,
        font: { color, size: 11 },
        paper_bgcolor: "rgba(0,0,0,0)",
        plot_bgcolor: "rgba(0,0,0,0)",
        margin: { l: 30, r: 8, t: 24, b: 24 },
        showlegend: true,
        legend: { orientation: "h", y: 1, yanchor: "bottom" },
        xaxis: { ...axis, title: { text: own[0].x_title, standoff: 4 } },
        yaxis: { ...axis, rangemode: "tozero" },
      };
      Plotly.newPlot(plot, own.map(trace), layout, { displayModeBar: false, responsive: true });
    }
  }

  function part([role, text]) {
    const sign = (line) => ({ "+": "added", "-": "removed" })[line[0]] ?? "";
    const lines = text.split(/(?<=\n)/).map((line) => element("span", sign(line), line));
    return [element("h4", "", role), element("pre", "", ...(role === "diff" ? lines : [text]))];
  }

  function entry(episode) {
    const where = episode.step === "held out" ? episode.step : `step ${episode.step}`;
    const labels = [...(runs.length > 1 ? [episode.run] : []), episode.family, where];
    const summary = element(
      "summary",
      "",
      element("strong", episode.outcome, episode.outcome),
      ` ${episode.id} `,
      element("span", "soft", labels.join(" · ")),
    );
    const views = episode.views.map((view) =>
      element("div", "", element("h3", "", view.title), ...view.parts.flatMap(part)),
    );
    return element("details", "card", summary, element("div", "columns", ...views));
  }

  function browseEpisodes() {
    const all = runs.flatMap((run) => run.episodes.map((each) => ({ ...each, run: run.name })));
    const selects = [...document.querySelectorAll("#filters select")];
    const [list, more, count] = ["list", "more", "count"].map((id) => document.getElementById(id));
    for (const select of selects) {
      const values = [...new Set(all.map((each) => each[select.name]))];
      values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
      select.append(...values.map((value) => new Option(value, value)));
    }
    function extend() {
      const fits = (each) => selects.every(({ name, value }) => !value || each[name] === value);
      const chosen = all.filter(fits);
      list.append(...chosen.slice(list.children.length, list.children.length + PAGE).map(entry));
      count.textContent = `${list.children.length} of ${chosen.length}`;
      more.hidden = list.children.length === chosen.length;
    }
    more.addEventListener("click", extend);
    document.getElementById("filters").addEventListener("change", () => {
      list.replaceChildren();
      extend();
    });
    extend();
  }

  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", drawCharts);
  document.getElementById("theme").addEventListener("click", () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
    style.colorScheme = isDark ? "light" : "dark";
    drawCharts();
  });
  drawCharts();
  browseEpisodes();
})();
