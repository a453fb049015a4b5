
// Follows a pointer from when it is pressed until it is let go. If it has hardly moved, that is a click.
function onDrag(canvas, drag, click) {
  canvas.addEventListener("pointerdown", down => {
    if (down.button !== 0) return;
    let last = null;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = event => {
      if (!last && Math.hypot(event.x - down.x, event.y - down.y) < 4) return;
      drag(event, last ?? down, down);
      last = event;
    };
    canvas.onpointerup = event => last || click(event);
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      canvas.onpointerup = null;
    };
  });
}

function listenToPointer(view) {
  const lanes = $("lanes");
  lanes.addEventListener("wheel", event => view.wheel(event), {passive: false});
  lanes.addEventListener("pointermove", event => view.hover(event));
  lanes.onpointerleave = () => { $("tip").hidden = true; };
  lanes.ondblclick = () => view.fit();
  onDrag(lanes, (event, last) => {
    view.pan(last.x - event.x);
    $("rows").scrollTop += last.y - event.y;
  }, event => view.select(view.spanAt(event)));

  const moment = ({offsetX}) => view.first + (view.last - view.first) * clamp((offsetX - view.gutter) / (view.width - view.gutter), 0, 1);
  onDrag($("overview"), (event, _, down) => view.show(Math.min(moment(event), moment(down)), Math.abs(moment(event) - moment(down))),
    event => view.centre(moment(event)));

  for (const row of document.querySelectorAll("[data-find]")) {
    row.onclick = event => {
      if (!event.isTrusted || getSelection().isCollapsed) view.search.findLike(JSON.parse(row.dataset.find)); // and not to copy its text
    };
  }
}

function listenToControls(view) {
  const closer = () => view.zoom(0.5), farther = () => view.zoom(2), all = () => view.show(view.first, Infinity);
  const left = () => view.pan(-120), right = () => view.pan(120), search = $("search");
  $("zoom-in").onclick = closer;
  $("zoom-out").onclick = farther;
  $("zoom-all").onclick = all;
  const keys = {
    "w": closer, "+": closer, "=": closer, "s": farther, "-": farther, "0": all, "a": left, "arrowleft": left, "d": right, "arrowright": right,
    "f": () => view.fit(), ",": () => view.step(-1), ".": () => view.step(1),
    "escape": () => view.selected < 0 ? view.search.clear() : view.select(-1),
    "/": () => {
      search.focus();
      search.select();
    },
  };
  // Elsewhere these keys scroll the page, or press a button.
  const keysOfCanvas = {arrowup: () => view.changeLane(-1), arrowdown: () => view.changeLane(1), enter: event => view.search.next(event.shiftKey ? -1 : 1)};
  document.onkeydown = event => {
    const key = event.key.toLowerCase(), {target} = event;
    const isOnCanvas = target === $("lanes") || target === document.body && view.selected >= 0;
    const action = keys[key] ?? (isOnCanvas && keysOfCanvas[key]);
    if (!action || event.ctrlKey || event.metaKey || event.altKey || target === search || key !== "/" && target.closest(".list")) return;
    event.preventDefault();
    action(event);
  };
  search.oninput = () => view.search.findText(search.value);
  search.onkeydown = event => {
    if (event.key === "Enter") view.search.next(event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    event.preventDefault(); // which would clear the words
    $("lanes").focus({preventScroll: true});
  };
}
