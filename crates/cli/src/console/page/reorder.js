// Moving a row within its list by a handle, with a finger, the mouse or the arrow keys.

/**
 * @param {HTMLElement} handle @param {HTMLElement} row
 * @param {(to: number) => unknown} move gets the row's new index
 */
export function dragToReorder(handle, row, move) {
  const siblings = () => [...(row.parentElement?.children ?? [])];
  /** Where the pointer went down, within the list. @type {number | undefined} */
  let startY;
  /** The list may scroll during a drag. @param {PointerEvent} event */
  const listY = (event) => event.clientY - (row.parentElement?.getBoundingClientRect().top ?? 0);

  /** The index that the row would get: the number of other rows whose middles are above the pointer. */
  const target = (/** @type {PointerEvent} */ event) => {
    const middles = siblings()
      .filter((other) => other !== row)
      .map((other) => other.getBoundingClientRect());
    return middles.filter(({ top, height }) => top + height / 2 < event.clientY).length;
  };

  /** @param {number | undefined} to */
  const markTarget = (to) => {
    const from = siblings().indexOf(row);
    siblings().forEach((other, index) => {
      other.classList.toggle("drop-above", index === to && index < from);
      other.classList.toggle("drop-below", index === to && index > from);
    });
  };

  const endDrag = () => {
    startY = undefined;
    row.classList.remove("dragged");
    row.style.translate = "";
    markTarget(undefined);
  };

  handle.addEventListener("pointerdown", (event) => {
    handle.setPointerCapture(event.pointerId);
    startY = listY(event);
    row.classList.add("dragged");
  });
  handle.addEventListener("pointermove", (event) => {
    if (startY === undefined) return;
    row.style.translate = `0 ${listY(event) - startY}px`;
    markTarget(target(event));
    siblings()[target(event)]?.scrollIntoView({ block: "nearest" });
  });
  handle.addEventListener("pointerup", (event) => {
    if (startY !== undefined && target(event) !== siblings().indexOf(row)) move(target(event));
    endDrag();
  });
  handle.addEventListener("pointercancel", endDrag);
  handle.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const to = siblings().indexOf(row) + step;
    if (to >= 0 && to < siblings().length) move(to);
  });
}
