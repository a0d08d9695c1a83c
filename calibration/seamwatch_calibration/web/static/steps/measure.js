// Measure: points of known height, the camera's position, the areas of the picture, and the lens.

import { follow, get, getPicture } from "../api.js";
import { change } from "../changes.js";
import { confirmed } from "../dialog.js";
import { fill, html, svg } from "../dom.js";
import { iconButton } from "../icons.js";
import { complain } from "../notices.js";
import { Stage, clamp } from "../stage.js";
import { t } from "../texts.js";
import { action, button, isBusy, livePicture, nextButton, thumbnail, toggle } from "../widgets.js";
import { lensTab } from "./lens.js";
import { markingTools } from "./marking.js";
import { Plan, dropDraft } from "./plan.js";

const CLEARED = { landmark: () => false, column: () => null, window: () => null, ignored: () => [] };

export default async function measure(page) {
  let screen = new AbortController();
  page.signal.addEventListener("abort", () => screen.abort());

  /** Shows one of the step's two screens, and stops what the one before it was doing. */
  async function show(draw) {
    const survey = await get("survey");
    if (page.signal.aborted) return;
    screen.abort();
    screen = new AbortController();
    await (draw ?? (survey.picture ? mark : chooseStill))({ ...page, signal: screen.signal, show }, survey);
  }
  await show();
}

async function chooseStill({ work, panel, signal, show }, survey) {
  async function take(frame) {
    try {
      await change("POST", "survey/still", { revision: survey.revision, frame });
    } catch (error) {
      if (error.conflict) await show();
      throw error;
    }
    dropDraft();
    await show();
  }
  const frames = (await get("frames")).filter(({ damaged }) => damaged !== "picture");
  fill(work,
    html("div.notice", {}, livePicture(signal),
      survey.picture_damaged && html("p.bad", {}, t("measure.still_damaged")),
      html("p", {}, t("measure.start")),
      button(t("measure.take"), () => take(), { class: "primary" }),
      survey.picture && button(t("page.cancel"), () => show())),
    frames.length > 0 && [
      html("h2", {}, t("measure.from_frame")),
      html("div.strip", {}, frames.map((frame) => thumbnail(frame, { onclick: action(() => take(frame.id)) }))),
    ]);
  fill(panel, survey.configured && html("p.card", {}, t("measure.configured")), nextButton("collect"));
}

async function mark({ work, panel, signal, show }, survey) {
  const picture = await getPicture("survey/picture");
  const { size } = survey.camera;
  const plan = Plan.resume(survey);
  const stage = new Stage("picture", "shapes", "dragged");
  const [hint, controls, footer] = [html("p"), html("div.column.wide.controls"), html("div.pinned.last.wide")];
  let [tab, chosen] = ["heights", plan.names[0]];
  /** Which revision the server has, and what the live picture has against it. */
  let standing = { revision: -1 };

  const isSaved = () => survey.ruler && !survey.boards_changed && !plan.differsFrom(survey);
  const objection = () => isSaved() && standing.revision === survey.revision && standing.objection;
  const edit = (work) => () => (work(), draw());
  const choose = (name) => edit(() => (chosen = name));
  const tools = markingTools(stage, plan, { chosen: () => chosen, moved: drawShapes, changed: draw });

  /** If another tab came first, these marks stay, and saving again replaces its. */
  async function send(request) {
    try {
      survey = await request;
    } catch (error) {
      if (error.conflict) await show();
      throw error;
    }
    draw();
  }

  function drawShapes() {
    const dot = ([cx, cy]) => svg("circle", { cx, cy, r: 2 * stage.pixel, class: "mark" });
    fill(stage.layers.shapes, tab === "lens"
      ? survey.boards.map((board) => board.corners.map(dot))
      : plan.shapes(chosen, stage.pixel, isSaved() ? survey.ruler : []));
  }

  function millimetres(holder, key, label, onfocus = () => {}) {
    return html("input.narrow", {
      type: "number", step: "any", placeholder: "mm", value: holder[key], "aria-label": label, onfocus,
      oninput({ target }) {
        holder[key] = Number.isNaN(target.valueAsNumber) ? null : target.valueAsNumber;
        plan.keep(survey);
        drawShapes();
        drawHint();
        drawFooter();
      },
    });
  }

  function heightRow(name) {
    const point = plan.points[name];
    const label = t(`measure.${name}`);
    const picker = toggle([point.row != null && "✓ ", label], chosen === name, choose(name), { class: "point" });
    // The controls are not drawn anew, as that would take the keyboard away.
    function select() {
      chosen = name;
      for (const each of controls.querySelectorAll(".point")) each.setAttribute("aria-pressed", each === picker);
      drawHint();
      drawShapes();
    }
    return html("div.row", {}, picker, millimetres(point, "height_mm", `${label}, mm`, select));
  }

  function positionControls() {
    const row = (holder, key, label) => html("div.row", {}, html("span", {}, label), millimetres(holder, key, label));
    return [
      ["height_mm", "distance_mm"].map((key) => row(plan.lens, key, t(`measure.lens_${key}`))),
      plan.fitted.map((name) => row(plan.points[name], "along_mm", t("measure.along", { name: t(`measure.${name}`) }))),
    ];
  }

  function heightControls() {
    const facing = (key, oblique) =>
      toggle(t(key), plan.oblique === oblique, edit(() => ((plan.oblique = oblique), (chosen = plan.names[0]))));
    return [
      html("div.row", {}, html("span.dim", {}, t("measure.mount")), ["body", "arm"].map((mount) =>
        toggle(t(`measure.${mount}`), plan.mount === mount, edit(() => (plan.mount = mount))))),
      html("div.row", {}, html("span.dim", {}, t("measure.facing")),
        facing("measure.square", false), facing("measure.oblique", true)),
      plan.names.map(heightRow),
    ];
  }

  function areaControls() {
    async function goWithout() {
      if (await confirmed(t("measure.no_landmark_sure"))) plan.landmark = null;
      draw();
    }
    return [
      Object.keys(CLEARED).map((name) => html("div.row", {},
        toggle([name === "landmark" && plan.landmark && "✓ ", t(`measure.${name}`)], chosen === name, choose(name)),
        html("button.narrow", { onclick: edit(() => (plan[name] = CLEARED[name]())) }, t("measure.clear")))),
      toggle(t("measure.no_landmark"), plan.landmark === null, goWithout),
    ];
  }

  async function save() {
    const missing = plan.missing();
    if (missing.length) {
      if (missing[0] === "landmark") [tab, chosen] = ["areas", "landmark"];
      if (missing[0] === "lens_position") [tab, chosen] = ["position", "position"];
      draw();
      throw new Error(t("measure.missing", { what: missing.map((key) => t(`measure.${key}`)).join(", ") }));
    }
    await send(change("PUT", "survey/plan", { revision: survey.revision }, plan)).catch((error) => {
      if (error.key === "proof_blind") {
        [tab, chosen] = ["heights", "second_proof"];
        draw();
        // Once the message has taken its room.
        requestAnimationFrame(() => controls.lastChild.scrollIntoView({ block: "center" }));
      }
      throw error;
    });
  }

  async function startAgain() {
    if (await confirmed(t("measure.again_sure"))) await show(chooseStill);
  }

  async function discard() {
    if (!(await confirmed(t("measure.discard_sure")))) return;
    dropDraft();
    await show();
  }

  function savedLine() {
    return !objection() && html("p.good", {}, t("measure.agreed", { error: survey.error_mm.toFixed(0) }));
  }

  function drawFooter() {
    const again = button(t("measure.again"), startAgain);
    const canDiscard = survey.ruler && plan.differsFrom(survey);
    fill(footer, isSaved()
      ? [savedLine(), html("div.row", {}, again, nextButton("collect"))]
      : [survey.ruler && survey.boards_changed && html("p.waiting", {}, t("measure.boards_changed")),
        html("div.row", {}, again, canDiscard && button(t("measure.discard"), discard),
          button(t("measure.save"), save, { class: "primary" }))]);
  }

  /** A newer survey takes the place of this one, unless that would hide a clash with unsaved marks. */
  async function takeStanding(now) {
    standing = now;
    drawHint();
    drawFooter();
    dispatchEvent(new Event("sitechange"));
    if (now.revision <= survey.revision || isBusy()) return;
    if (!plan.differsFrom(survey) || !plan.differsFrom(await get("survey"))) await show();
  }

  /** An objection stands under the picture, as a phone shows the footer only after scrolling. */
  function drawHint() {
    hint.className = objection() ? "bad" : "";
    fill(hint, objection() || t(`measure.${plan.fitted.includes(chosen) ? (plan.oblique ? "pair" : "mark") : chosen}_hint`));
  }

  const lens = lensTab(signal, () => survey, send);
  const tabs = { heights: heightControls, position: positionControls, areas: areaControls, lens };

  function draw() {
    const first = { heights: plan.names[0], position: "position", areas: "landmark", lens: "lens" };
    plan.keep(survey);
    stage.tool = { heights: tools.point, areas: tools[chosen] }[tab];
    fill(controls,
      html("div.row.tabs", {}, Object.keys(tabs).map((name) =>
        toggle(t(`measure.${name}`), tab === name, edit(() => ([tab, chosen] = [name, first[name]]))))),
      tabs[tab]());
    drawHint();
    drawShapes();
    drawFooter();
  }

  const chosenPoint = () => plan.points[chosen]?.row != null && plan.points[chosen];
  const nudge = (way, step) => iconButton(way, `measure.nudge_${way}`, edit(() => {
    const point = chosenPoint();
    if (point) point.row = clamp(point.row + step, 0, size[1]);
  }));
  const focus = () => (chosenPoint() ? [chosenPoint().column, chosenPoint().row] : null);

  stage.resize(size);
  stage.picture("picture", picture);
  stage.onzoom = drawShapes;
  fill(work, stage.element, html("div.tools.tall", {}, hint, nudge("up", -0.5), nudge("down", 0.5), stage.buttons(focus)));
  fill(panel, controls, footer);
  draw();
  follow(signal, 1500, () => get("survey/standing"), takeStanding, complain).catch(complain);
}
