// What is being marked in the Measure step, before it is saved.

import { svg } from "../dom.js";
import { box, viewShapes } from "../scene.js";
import { forget, recall, remember } from "../storage.js";
import { t } from "../texts.js";

const SQUARE = ["upper", "lower"];
const OBLIQUE = ["upper_left", "lower_left", "upper_right", "lower_right"];
const PROOFS = ["proof", "second_proof"];
const DRAFT = "marks";

/** Whether this browser holds other marks than those of the geometry that would be deployed. */
export const marksAreUnsaved = () => Boolean(recall(DRAFT)?.replacesSaved);

export const dropDraft = () => forget(DRAFT);

export class Plan {
  /** The marks as they were left on this still, saved or not. */
  static resume(survey) {
    const draft = recall(DRAFT);
    const plan = new Plan(survey.plan, survey.camera.size);
    return draft?.picture === survey.picture ? Object.assign(plan, draft.fields) : plan;
  }

  differsFrom(survey) {
    return JSON.stringify(this) !== JSON.stringify(new Plan(survey.plan, this.size));
  }

  /** Until the server has them, the browser keeps them. */
  keep(survey) {
    if (!this.differsFrom(survey)) return dropDraft();
    remember(DRAFT, { picture: survey.picture, replacesSaved: Boolean(survey.ruler), fields: { ...this } });
  }

  constructor(saved, size) {
    this.size = size;
    this.mount = saved?.mount;
    this.oblique = saved?.marks.length === 4;
    const points = saved ? [...saved.marks, saved.proof, saved.second_proof] : [];
    this.points = Object.fromEntries([...SQUARE, ...OBLIQUE, ...PROOFS].map((name) => [name, {}]));
    points.forEach((point, index) => (this.points[this.names[index]] = { ...point }));
    this.lens = { ...saved?.lens_position };
    /** Its areas can still be changed, long after the staff has gone. */
    this.savedWithoutLens = Boolean(saved) && !saved.lens_position;
    this.column = saved?.column ?? null;
    this.window = saved?.window ?? null;
    this.ignored = [...(saved?.ignored ?? [])];
    /** False until it is decided; null for "none in view". */
    this.landmark = saved ? saved.landmark : false;
  }

  /** Of the points that are fitted. */
  get fitted() {
    return this.oblique ? OBLIQUE : SQUARE;
  }

  get names() {
    return [...this.fitted, ...PROOFS];
  }

  /** The second check point counts once a height is typed for it. */
  get #needed() {
    return this.names.filter((name) => name !== "second_proof" || this.points[name].height_mm != null);
  }

  isMarked(name) {
    const { row, height_mm } = this.points[name];
    return row != null && height_mm != null;
  }

  missing() {
    const lensFigures = [this.lens.height_mm, this.lens.distance_mm].filter((mm) => mm != null).length;
    return [
      ...(this.mount ? [] : ["mount_missing"]),
      ...this.#needed.filter((name) => !this.isMarked(name)),
      ...(this.landmark === false ? ["landmark"] : []),
      ...(lensFigures === 2 || (!lensFigures && this.savedWithoutLens) ? [] : ["lens_position"]),
    ];
  }

  toJSON() {
    const { mount, column, window, ignored, landmark } = this;
    // Plans are compared as text, so the keys' order must not depend on what was given first.
    const points = this.#needed.map((name) => this.points[name])
      .map(({ column, row, height_mm, along_mm }) => ({ column, row, height_mm: height_mm ?? undefined, along_mm: along_mm ?? null }));
    const { height_mm = null, distance_mm = null } = this.lens;
    const lens_position = height_mm === null && distance_mm === null ? null : { height_mm, distance_mm };
    const marks = points.splice(0, this.fitted.length);
    const [proof, second_proof = null] = points;
    return { lens_position, mount, column, window, ignored, landmark, proof, second_proof, marks };
  }

  /** `pixel` is one screen pixel, and `ruler` the saved geometry's round heights. */
  shapes(chosen, pixel, ruler = []) {
    const [width, height] = this.size;
    const column = this.column ?? Math.floor(width / 2);
    const window = this.window ?? [width / 3, height / 3, (2 * width) / 3, (2 * height) / 3];
    const line = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });
    const mark = (name) => {
      const { column: x, row: y } = this.points[name];
      const [kind, r] = [name === chosen ? "mark chosen" : "mark", 18 * pixel];
      const leftward = x > 0.6 * width;
      return y != null && [
        svg("circle", { cx: x, cy: y, r, class: kind }),
        line(x - r, y, x + r, y, kind),
        line(x, y - r, x, y + r, kind),
        svg("text", { x, y, dx: `${leftward ? -1.4 : 1.4}em`, dy: "0.35em", "text-anchor": leftward ? "end" : "start" },
          t(`measure.${name}`)),
      ];
    };
    return [
      viewShapes({ column, window, ignored: this.ignored }, height),
      this.landmark && box(this.landmark, "landmark"),
      ruler.map(({ mm, row }) => [
        line(column - 14 * pixel, row, column, row, "guide"),
        svg("text", { x: column, y: row, dx: "-1.4em", dy: "0.35em", "text-anchor": "end" }, mm),
      ]),
      this.names.map(mark),
    ];
  }
}
