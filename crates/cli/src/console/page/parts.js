// The list of the items and their parts, in which they are picked, hidden and shown.

/** @import { Row } from "./part_tree.js" */
/** @import { ToolItem, Tools } from "./types.js" */
import { explain, request } from "./api.js";
import { button, counted, fill, find, get, iconButton, keyed, make, setPressed, setText } from "./dom.js";
import { PAGE_SIZE, PartTree, WHOLE } from "./part_tree.js";
import { store } from "./store.js";
import { inTurn, runTool, tools } from "./tool_state.js";

/** Deeper parts are indented no further, which leaves room for their names. */
const MAX_INDENT = 6;
const LISTING_TIMEOUT_MS = 60_000;
const RETRY_MS = 5000;

const search = find("part-search", HTMLInputElement);
/** The trees, by their items' ids. @type {Map<number, PartTree>} */
let trees = new Map();
/** Tells the scene whose trees were last asked for from all others. */
let sceneKey = "";
/** What is said while there are no trees. */
let absence = "";
let revealedPick = "";

const showAgain = () => tools && showParts(tools);

/** A tree may be large, so it is fetched only when the scene has other items. @param {Tools} status */
async function fetchTrees({ items }) {
  const scene = items.map(({ id, name, part_count }) => [id, name, part_count]);
  const key = JSON.stringify([store.state?.seen.run, store.state?.show, scene]);
  if (key === sceneKey) return;
  sceneKey = key;
  trees = new Map();
  absence = "The parts are being listed…";
  try {
    /** @type {Tools} */
    const listed = await inTurn(() => request("tools", { run: "list_parts" }, LISTING_TIMEOUT_MS));
    if (key !== sceneKey) return;
    trees = new Map(listed.items.map(({ id, parts }) => [id, new PartTree(parts ?? [])]));
    if (trees.size === 1) trees.forEach((tree) => tree.open(WHOLE));
    revealedPick = "";
    absence = "";
  } catch (error) {
    if (key !== sceneKey) return;
    absence = `The parts cannot be listed: ${explain(error)}.`;
    setTimeout(() => key === sceneKey && (sceneKey = ""), RETRY_MS);
  }
  showAgain();
}

/** All that the rows of one item show. @param {ToolItem} item @param {PartTree} tree @param {Row[]} rows */
function describe(item, tree, rows) {
  const hidden = new Set(item.hidden);
  const ghosted = new Set(item.ghosted);
  return rows.map((row) => {
    const lineage = tree.lineage(row.part);
    const parent = tree.parts[lineage[1] ?? WHOLE];
    return {
      ...row,
      item: item.id,
      name: row.part === WHOLE ? item.name : tree.parts[row.part]?.name || "unnamed",
      // A part that a search has found is listed without those above it.
      within: search.value.trim() ? (parent?.name ?? item.name) : "",
      childCount: search.value.trim() ? 0 : tree.childrenOf(row.part).length,
      isOpen: tree.isOpen(row.part),
      isHidden: item.is_hidden || lineage.some((part) => hidden.has(part)),
      isGhosted: item.is_ghosted || lineage.some((part) => ghosted.has(part)),
      isPicked: tools?.pick?.item === item.id && (tools.pick.part ?? WHOLE) === row.part,
    };
  });
}

/** @param {ReturnType<typeof describe>[number]} row */
function controlsOf({ item, part, name, within, unlisted, childCount, isOpen, isHidden, isGhosted, isPicked }) {
  const key = `${item} ${part}`;
  const address = { item, part: part === WHOLE ? null : part };
  const changing = (/** @type {(tree: PartTree) => unknown} */ change) => () => {
    const tree = trees.get(item);
    if (tree) change(tree);
    showAgain();
  };
  if (unlisted) {
    const listMore = changing((tree) => tree.listMore(part));
    return [Object.assign(keyed(`more ${key}`, button([`${unlisted} more…`], listMore)), { className: "more" })];
  }

  const toggle = changing((tree) => tree.toggle(part));
  const fold = keyed(`fold ${key}`, iconButton("fold", `The parts of ${name}`, toggle));
  fold.setAttribute("aria-expanded", String(isOpen));
  const state = isHidden ? "hidden" : isGhosted && "ghosted";
  const about = [within && `in ${within}`, childCount > 0 && counted(childCount, "part"), state].filter(Boolean);
  const text = make("span", "text", make("b", "", name), make("small", "", about.join(" · ")));
  const main = keyed(`pick ${key}`, button([text], () => runTool({ select: address })));
  main.className = "main";
  setPressed(main, isPicked);
  const eye = isHidden
    ? iconButton("hidden", `Show ${name}`, () => runTool({ show: address }))
    : iconButton("shown", `Hide ${name}`, () => runTool({ hide: address }));
  return [childCount > 0 ? fold : make("span", "square"), main, keyed(`eye ${key}`, eye)];
}

/** @param {ReturnType<typeof describe>[number]} row */
function rowElement(row) {
  const element = make("li", row.isHidden && !row.unlisted ? "part off" : "part", ...controlsOf(row));
  element.style.setProperty("--depth", String(Math.min(row.depth, MAX_INDENT)));
  return element;
}

/** @param {Tools} status */
export function showParts(status) {
  fetchTrees(status);
  const { pick, items } = status;
  const pickKey = `${pick?.item} ${pick?.part}`;
  const isNewPick = pickKey !== revealedPick;
  revealedPick = pickKey;
  if (isNewPick && pick && pick.part !== null) trees.get(pick.item)?.reveal(pick.part);

  const text = search.value.trim().toLowerCase();
  let foundCount = 0;
  const rows = items.flatMap((item) => {
    const tree = trees.get(item.id);
    if (!tree) return [];
    if (!text) return describe(item, tree, tree.rows());
    const found = tree.search(text);
    const listed = found.slice(0, Math.max(PAGE_SIZE - foundCount, 0)).map((part) => ({ part, depth: 0 }));
    foundCount += found.length;
    return describe(item, tree, listed);
  });
  const list = get("part-list");
  fill(list, rows, () => rows.map(rowElement));
  if (isNewPick) scrollToPick(list);

  search.hidden = items.every((item) => item.part_count === 0) && !text;
  const finding = foundCount > PAGE_SIZE ? `The first ${PAGE_SIZE} of ${foundCount} are listed.` : "";
  setText("parts-note", absence || (text && foundCount === 0 ? "No part has that in its name." : finding));
}

/** Scrolls only the list, so that the page stays as it is under a finger. @param {HTMLElement} list */
function scrollToPick(list) {
  const row = list.querySelector('[aria-pressed="true"]')?.getBoundingClientRect();
  const { top, bottom, height } = list.getBoundingClientRect();
  if (row && (row.top < top || row.bottom > bottom)) list.scrollTop += row.top - top - (height - row.height) / 2;
}

search.addEventListener("input", showAgain);
