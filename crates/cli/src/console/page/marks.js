// The rulers and the labels of the tools.

/** @import { Tools } from "./types.js" */
import { fill, find, get, iconButton, invalidate, keyed, make } from "./dom.js";
import { runTool } from "./tool_state.js";

const nextText = find("label-text", HTMLInputElement);

/** An empty text gives a label the name of its part. */
export const nextLabelText = () => nextText.value.trim();

/** @param {Tools["rulers"][number]} ruler @param {number} index */
function rulerRow({ id, text }, index) {
  const name = `Ruler ${index + 1}`;
  const remove = iconButton("remove", `Remove ${name}`, () => runTool({ remove_ruler: id }));
  return make("li", "entry", make("div", "main", make("small", "", name), make("b", "", text)), remove);
}

/** @param {Tools["labels"][number]} label @param {number} index */
function labelRow({ id, text }, index) {
  const name = `label ${index + 1}`;
  const input = keyed(`label ${id}`, Object.assign(make("input", ""), { value: text, maxLength: nextText.maxLength }));
  input.setAttribute("aria-label", `The text of ${name}`);
  input.addEventListener("change", async () => {
    if (!(await runTool({ set_label: { label: id, text: input.value } }))) invalidate(get("label-list"));
  });
  const remove = iconButton("remove", `Remove ${name}`, () => runTool({ remove_label: id }));
  return make("li", "line", input, remove);
}

/** @param {Tools} status */
export function showMarks({ rulers, labels }) {
  const texts = (/** @type {{id: number, text: string}[]} */ marks) => marks.map(({ id, text }) => [id, text]);
  fill(get("ruler-list"), texts(rulers), () => rulers.map(rulerRow));
  fill(get("label-list"), texts(labels), () => labels.map(labelRow));
}
