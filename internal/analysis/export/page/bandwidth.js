
// Makes an SVG element.
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Returns a logarithmic axis that covers the values and runs between the pixels from and to.
// Its ends and ticks are round numbers, each of which is one of the factors times a power of the base.
function logAxis(values, base, factors, from, to) {
  const round = n => factors.at(n % factors.length) * base ** Math.floor(n / factors.length);
  let low = 0, high;
  while (round(low) > Math.min(...values)) low--;
  while (round(low + 1) <= Math.min(...values)) low++;
  for (high = low + 1; round(high) < Math.max(...values);) high++;
  const step = Math.ceil((high - low) / 9);
  if (step > 1 && factors.length > 1) return logAxis(values, base, [1], from, to);
  return {
    at: value => from + (to - from) * Math.log(value / round(low)) / Math.log(round(high) / round(low)),
    ticks: Array.from({length: Math.floor((high - low) / step) + 1}, (_, i) => round(low + i * step)),
  };
}

// Plots a line for each direction and device. Both axes are logarithmic, since a fill can be a hundred times as fast as a read.
function plotBandwidth(card, transfers) {
  const timed = transfers.flatMap(({direction, sizes}) => sizes.filter(size => size.gb_per_s > 0)
    .map(size => ({direction, device: size.device, count: size.count, clock: size.clock, bytes: size.bytes / size.count, rate: size.gb_per_s})));
  if (!timed.length) return card.append(element("p", {className: "muted"}, "No transfer was timed. Record with cleat trace --device-time."));

  const width = 640, height = 300, left = 64, right = width - 32, top = 24, bottom = height - 32;
  const x = logAxis(timed.map(p => p.bytes), 2, [1], left, right), y = logAxis(timed.map(p => p.rate), 10, [1, 2, 5], bottom, top);
  const plot = shape("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Bandwidth against the size of a transfer"},
    shape("text", {x: left - 8, y: 10, "text-anchor": "end"}, "GB/s"),
    ...x.ticks.flatMap(n => [
      shape("line", {x1: x.at(n), x2: x.at(n), y1: top, y2: bottom}),
      shape("text", {x: x.at(n), y: bottom + 18, "text-anchor": "middle"}, bytesText(n))]),
    ...y.ticks.flatMap(n => [
      shape("line", {x1: left, x2: right, y1: y.at(n), y2: y.at(n)}),
      shape("text", {x: left - 8, y: y.at(n) + 4, "text-anchor": "end"}, threeDigits(n))]));

  const legend = element("ul", {className: "legend"}), devices = [...new Set(timed.map(p => p.device))];
  devices.forEach((device, number) => {
    for (const {direction} of transfers) {
      const points = timed.filter(p => p.device === device && p.direction === direction).sort((a, b) => a.bytes - b.bytes);
      if (!points.length) continue;
      const name = devices.length > 1 ? `${direction} on ${device}` : direction, place = p => [x.at(p.bytes), y.at(p.rate)];
      const line = points => shape("polyline", {class: direction, points, "stroke-dasharray": ["none", "6 4", "2 3", "10 3 2 3"][number % 4]});
      plot.append(line(points.map(place).join(" ")), ...points.map(p => shape("circle", {class: direction, cx: place(p)[0], cy: place(p)[1], r: 4},
        shape("title", {}, `${name}: ${p.count} × ${bytesText(p.bytes)} at ${threeDigits(p.rate)} GB/s, by the ${p.clock}'s clock`))));
      legend.append(element("li", {}, shape("svg", {}, line("0,4 24,4")), name));
    }
  });
  card.append(plot, legend);
}
