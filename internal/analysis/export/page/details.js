
// Describes the selected span in the panel under the timeline.
async function showDetails(view) {
  const {spans, selected: id, partner} = view, panel = $("details");
  if (id < 0) {
    panel.hidden = true;
    return;
  }
  const {facts, args} = await spans.details(id);
  if (view.selected !== id) return;

  const kind = spans.kindOf(id), {row} = spans.laneOf(id), duration = spans.duration[id], command = spans.isCommand(id);
  const list = pairs => element("dl", {}, ...pairs.filter(([, value]) => value).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  const button = (text, onclick) => element("button", {onclick}, text);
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
    ["Kernel", !command && kind.kernel],
    ["Size", facts.bytes && bytesText(+facts.bytes) + (command && duration ? ` at ${threeDigits(facts.bytes / duration)} GB/s` : "")],
    ["Waited", command && `${durationText(facts.queued - facts.submitted)} queued, then ${durationText(+facts.submitted)} submitted`],
    ["Sampled", facts.every > 1 && `one in ${facts.every} was timed`],
    ["Enqueued by", command && `${kind.function} on ${spans.rows[spans.thread[id]].name}`],
    ["Status", kind.status],
    ["Result", facts.result],
    ["Platform", !command && kind.platform],
    ["Call site", kind.site],
  ];
  panel.replaceChildren(
    element("div", {className: "bar"},
      element("h3", {className: kind.class}, spans.name(id)),
      ...partner < 0 ? [] : [button(command ? "Go to its enqueue" : "Go to its command", () => view.reveal(partner))],
      button("Zoom to it", () => view.fit())),
    element("div", {className: "facts"}, list([...common, ...particular]), list(args)));
  panel.hidden = false;
}
