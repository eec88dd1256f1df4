// The share of suggestions accepted, by the number of answers.

import { html, useEffect, useRef } from "../ui.js";

const HEIGHT = 170;

export function Plot({ points }) {
  const box = useRef();
  useEffect(() => {
    const colour = (name) => () => getComputedStyle(document.body).getPropertyValue(name);
    const axis = { stroke: colour("--pico-muted-color"), ticks: { show: false }, grid: { show: false } };
    const plot = new uPlot({
      width: box.current.clientWidth,
      height: HEIGHT,
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false }, y: { range: [0, 100] } },
      axes: [
        { ...axis, label: "answers", labelFont: "12px system-ui", labelSize: 16, size: 26, incrs: [1, 2, 5, 10, 20, 50, 100, 500, 1e3, 1e4] },
        { ...axis, size: 46, splits: [0, 50, 100], values: (_, at) => at.map((n) => `${n}%`), grid: { stroke: colour("--rule"), width: 1 } },
      ],
      series: [{}, { stroke: colour("--pico-primary"), width: 2, points: { show: false } }],
    }, [points.map(([x]) => x), points.map(([, y]) => y)], box.current);
    const watcher = new ResizeObserver(([{ contentRect }]) => plot.setSize({ width: contentRect.width, height: HEIGHT }));
    watcher.observe(box.current);
    return () => (watcher.disconnect(), plot.destroy());
  }, [JSON.stringify(points)]);
  return html`<div class="plot" ref=${box} role="img" aria-label="From ${points[0][1]}% at first to ${points.at(-1)[1]}% lately"></div>`;
}
