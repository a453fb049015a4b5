
const definitions = (pairs, className = "") =>
  element("dl", {className}, ...pairs.filter(([, value]) => value).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
const titled = (title, content) => content.children.length ? [element("div", {}, element("h4", {}, title), content)] : [];
const button = (text, onclick) => element("button", {onclick}, text);

// Lists the arguments of a call's launches. A command buffer may hold several.
function launchArguments(facts) {
  const several = facts.filter(([name]) => name === "launch").length > 1;
  return definitions(facts.flatMap(([name, value]) => name === "argument" ? [pairOf(value)] : name === "launch" && several ? [["launch", value]] : []), "code");
}

// Returns the name and the span of each command in a call's wait list. Where the command was not timed, that is its enqueue.
function awaitedBy(spans, facts) {
  return facts.filter(([name]) => name === "waits").map(([, value]) => {
    const [call, name] = pairOf(value), command = call < 0 ? -1 : spans.partner(+call);
    return {name, id: command < 0 ? +call : command};
  });
}

// Describes the selected span in the panel under the timeline.
async function showDetails(view) {
  const {spans, selected: id, partner} = view, panel = $("details");
  if (id < 0) {
    if (panel.contains(document.activeElement)) $("lanes").focus({preventScroll: true});
    panel.hidden = true;
    return;
  }
  const command = spans.isCommand(id), own = await spans.details(id), call = command && partner >= 0 ? await spans.details(partner) : own;
  if (view.selected !== id) return;

  const kind = spans.kindOf(id), {row} = spans.laneOf(id), duration = spans.duration[id], facts = Object.fromEntries(own.facts);
  const awaited = awaitedBy(spans, call.facts), launch = call.facts.filter(([name]) => name === "launch").map(([, value]) => value).join(", ");
  view.awaited = awaited.map(other => other.id).filter(other => other >= 0);
  view.redraw();
  const common = [
    ["Start", momentText(spans.start[id], 1)],
    ["Duration", (kind.inFlight ? "at least " : "") + durationText(duration)],
    ["On", [row.name, row.device, spans.rows.some(other => other.heading) && row.process].filter(Boolean).join(", ")],
  ];
  const particular = spans.merged[id] ? [
    ["Busy", durationText(spans.busy(id))],
    ["Longest", kind.name],
    ["Arguments", "not in this page: see cleat log --from"],
  ] : [
    launch ? ["Launch", launch] : ["Kernel", !command && kind.kernel],
    ["Size", facts.bytes && bytesText(+facts.bytes) + (command && duration && kind.direction !== "map" ? ` at ${threeDigits(facts.bytes / duration)} GB/s` : "")],
    ["Waited", command && `${durationText(facts.queued - facts.submitted)} queued, then ${durationText(+facts.submitted)} submitted`],
    ...awaited.map(other => ["Waited for", other.id < 0 ? other.name : button(`${other.name} on ${spans.laneOf(other.id).row.name}`, () => view.reveal(other.id))]),
    ["Sampled", facts.every > 1 && `one in ${facts.every} was timed`],
    ["Enqueued by", command && `${kind.function} on ${spans.rows[spans.thread[id]].name}`],
    ["Status", kind.code ? `${kind.status} (${kind.code})` : kind.status],
    ["Result", facts.result],
    ["Platform", !command && kind.platform],
    ["Call site", kind.site],
  ];
  const stack = spans.merged[id] ? [] : kind.stack ?? [], hadFocus = panel.contains(document.activeElement);
  panel.replaceChildren(
    element("div", {className: "bar"},
      element("h3", {className: kind.class}, spans.name(id)),
      ...partner < 0 ? [] : [button(command ? "Go to its enqueue" : "Go to its command", () => view.reveal(partner))],
      button("Zoom to it", () => view.fit())),
    element("div", {className: "facts"}, definitions([...common, ...particular]),
      ...titled("Kernel arguments", launchArguments(call.facts)),
      ...titled("Stack", element("ol", {className: "code"}, ...stack.map(frame => element("li", {}, spans.frames[frame])))),
      ...titled("Call", definitions(own.args, "code"))));
  panel.hidden = false;
  panel.scrollTop = 0;
  if (hadFocus) panel.querySelector("button").focus({preventScroll: true});
}
