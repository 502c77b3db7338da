// One item's tree of parts: which rows it shows when it is folded or searched. It may have 100,000 parts, so only a
// page of each part's children is listed at a time.

/** @import { NamedPart } from "./types.js" */

/** Stands for the whole item, which is above all of its parts. */
export const WHOLE = -1;
export const PAGE_SIZE = 100;

/**
 * A part, or with `unlisted` the place of so many further children of that part.
 * @typedef {{part: number, depth: number, unlisted?: number}} Row
 */

export class PartTree {
  /** @type {Map<number, number[]>} */
  #children = new Map();
  /** How many of its children each open part lists. @type {Map<number, number>} */
  #listedCounts = new Map();
  /** The parts that are listed even beyond their parent's page. @type {Set<number>} */
  #revealed = new Set();
  /** @type {string[] | undefined} */
  #lowerCaseNames;

  /** @param {NamedPart[]} parts in which a parent comes first */
  constructor(parts) {
    this.parts = parts;
    parts.forEach(({ parent }, part) => {
      const siblings = this.#children.get(parent ?? WHOLE);
      if (siblings) siblings.push(part);
      else this.#children.set(parent ?? WHOLE, [part]);
    });
  }

  /** @param {number} part */
  childrenOf = (part) => this.#children.get(part) ?? [];

  /** @param {number} part */
  isOpen = (part) => this.#listedCounts.has(part);

  /** A part and all above it, from the part upwards, without the whole item. @param {number} part */
  lineage(part) {
    const parts = [];
    for (let above = part; above !== WHOLE; above = this.parts[above]?.parent ?? WHOLE) parts.push(above);
    return parts;
  }

  /** Opens a part, and any only child below it too. @param {number} part */
  open(part) {
    for (let next = /** @type {number | undefined} */ (part); next !== undefined; ) {
      const children = this.childrenOf(next);
      this.#listedCounts.set(next, PAGE_SIZE);
      next = children.length === 1 ? children[0] : undefined;
    }
  }

  /** @param {number} part */
  toggle(part) {
    if (!this.#listedCounts.delete(part)) this.open(part);
  }

  /** @param {number} part */
  listMore(part) {
    this.#listedCounts.set(part, (this.#listedCounts.get(part) ?? 0) + PAGE_SIZE);
  }

  /** Opens all that is above a part, and has it listed. @param {number} part */
  reveal(part) {
    const lineage = this.lineage(part);
    this.#revealed = new Set(lineage);
    for (const above of [...lineage.slice(1), WHOLE]) if (!this.isOpen(above)) this.#listedCounts.set(above, PAGE_SIZE);
  }

  /** The whole item and the parts that are not folded away, from the top. */
  rows() {
    /** @type {Row[]} */
    const rows = [];
    /** The next is the last. @type {Row[]} */
    const pending = [{ part: WHOLE, depth: 0 }];
    for (let row = pending.pop(); row; row = pending.pop()) {
      rows.push(row);
      const count = this.#listedCounts.get(row.part);
      if (count === undefined || row.unlisted) continue;
      const children = this.childrenOf(row.part);
      const listed = children.filter((child, place) => place < count || this.#revealed.has(child));
      const depth = row.depth + 1;
      const unlisted = children.length - listed.length;
      if (unlisted > 0) pending.push({ part: row.part, depth, unlisted });
      for (const part of listed.reverse()) pending.push({ part, depth });
    }
    return rows;
  }

  /** The parts whose names have the text. @param {string} lowerCaseText */
  search(lowerCaseText) {
    this.#lowerCaseNames ??= this.parts.map(({ name }) => name.toLowerCase());
    /** @type {number[]} */
    const found = [];
    this.#lowerCaseNames.forEach((name, part) => name.includes(lowerCaseText) && found.push(part));
    return found;
  }
}
