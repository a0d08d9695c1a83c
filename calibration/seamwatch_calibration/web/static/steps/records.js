// Review's shifts and trials: the timeline and the unrolled face, where a tap collects a frame.

import { follow, get } from "../api.js";
import { change } from "../changes.js";
import { confirmed } from "../dialog.js";
import { fill, html } from "../dom.js";
import { complain } from "../notices.js";
import { t } from "../texts.js";
import { action, bar, button } from "../widgets.js";

const SHIFT = "shift";

/** What was tapped, in the drawing's own units: a time on the timeline, or a place of one pass. */
function placeOf({ target, clientX }) {
  const shareOf = (element) => (clientX - element.getBoundingClientRect().left) / element.getBoundingClientRect().width;
  const timeline = target.closest(".timeline");
  if (timeline) {
    const [start, end] = [Number(timeline.dataset.start), Number(timeline.dataset.end)];
    return { time_s: start + shareOf(timeline) * (end - start) };
  }
  const picture = target.closest(".strip")?.querySelector("image");
  if (!picture || shareOf(picture) < 0 || shareOf(picture) > 1) return null;
  const position_mm = picture.x.baseVal.value + shareOf(picture) * picture.width.baseVal.value;
  return { number: Number(picture.dataset.pass), position_mm };
}

function comparison(models) {
  const names = ["in_service", "checked"].filter((name) => models[name]);
  return html("table", {},
    names.length > 1 && html("tr", {}, html("td"), names.map((name) => html("th", {}, t(`records.${name}`)))),
    Object.keys(models.in_service).map((label) =>
      html("tr", {}, html("td", {}, label), names.map((name) => html("td", {}, models[name][label] ?? "–")))));
}

export async function recordsCard(signal, isChecked) {
  const card = html("div.card", { id: "records" });
  const figures = html("div.unrolled", { onclick: action(collect) });
  let [opened, turn] = [null, 0];

  async function collect(event) {
    const place = placeOf(event);
    if (!place || !(await confirmed(t("records.collect"), { yes: t("records.paint") }))) return;
    const { id } = await change("POST", `records/${opened.name}/frames`, {}, place);
    location.hash = `paint/${id}`;
  }

  /** Only the last choice is shown, and nothing until it has come. */
  async function drawFigures(number, model) {
    const own = ++turn;
    fill(figures);
    const page = await get(`records/${opened.name}/figures`, { number, model }, "text").catch(complain);
    // The server's own drawing, which holds only its fixed texts and numbers.
    if (page && own === turn) figures.innerHTML = page;
  }

  function draw(state) {
    opened = state.opened;
    const open = (name, compare) => () => change("POST", `records/${name}/open`, { compare }).then(refresh);
    const choice = (name, label) =>
      button(label, open(name, false), { "aria-pressed": opened?.name === name, disabled: state.running });
    const redraw = () => drawFigures(passes.value || 0, models.value);
    const passes = html("select", { "aria-label": t("shift.unrolled"), onchange: redraw },
      opened?.passes.toReversed().map((own) => html("option", { value: own.number }, t("shift.pass", own))));
    const models = html("select", { "aria-label": t("records.model"), onchange: redraw },
      Object.keys(opened?.models ?? {}).map((name) => html("option", { value: name }, t(`records.${name}`))));
    fill(card,
      html("h2", {}, t("records.title")),
      html("div.row.wraps", {},
        choice(SHIFT, t("records.shift")),
        state.trials.map(({ name, footage }) => choice(name, t("records.trial", { footage })))),
      state.running && bar(state.share),
      state.error && html("p.bad", {}, state.error),
      opened && [
        opened.warnings.map((text) => html("p.bad", {}, text)),
        comparison(opened.models),
        html("div.row.wraps", {},
          passes.length > 0 && passes,
          models.length > 1 && models,
          isChecked && opened.name !== SHIFT && models.length < 2 && button(t("records.compare"), open(opened.name, true))),
        figures,
        html("p.dim", {}, t("records.hint")),
      ]);
    if (opened) redraw();
  }

  const refresh = await follow(signal, 1000, () => get("records"), draw, complain);
  return card;
}
