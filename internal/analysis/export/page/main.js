
async function start() {
  if ($("bandwidth")) plotBandwidth($("bandwidth"), JSON.parse($("transfers").textContent));
  for (const table of document.querySelectorAll("table")) makeSortable(table);
  for (const list of document.querySelectorAll(".list")) makeWalkable(list);
  const spans = new Spans(JSON.parse($("index").textContent));
  $("timeline").hidden = spans.count === 0;
  if (spans.count === 0) return null;
  await spans.load();
  $("state").textContent = "To see when devices ran their commands, record with cleat trace --device-time.";
  $("state").hidden = spans.rows.some(row => row.queue);
  const view = new Timeline(spans);
  listenToPointer(view);
  listenToControls(view);
  return view;
}

// The timeline, once it has been drawn. Tests wait for it.
window.ready = start().catch(error => {
  $("state").textContent = `This browser cannot show the timeline: ${error}`;
  throw error;
});
