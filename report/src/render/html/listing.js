// Moves through a source file from one uncovered place to the next, by key or by button.
"use strict";

(() => {
  const buttons = [.../** @type {NodeListOf<HTMLButtonElement>} */ (document.querySelectorAll("button[data-key]"))];

  /**
   * The line that was last jumped to, unless the reader has scrolled away from it.
   * @returns {Element | undefined}
   */
  function currentRow() {
    const target = document.getElementById(location.hash.slice(1));
    const place = target?.getBoundingClientRect();
    return target && place && place.bottom > 0 && place.top < innerHeight ? target : undefined;
  }

  /**
   * Goes to the next row of a class, or to the previous one, and round at the file's ends.
   * @param {HTMLButtonElement} button
   * @returns {void}
   */
  function jump(button) {
    const rows = [...document.getElementsByClassName(button.dataset.stop ?? "")];
    const from = currentRow()?.getBoundingClientRect().top ?? 0;
    const destination =
      "back" in button.dataset
        ? (rows.findLast((row) => row.getBoundingClientRect().top < from) ?? rows.at(-1))
        : (rows.find((row) => row.getBoundingClientRect().top > from) ?? rows[0]);
    if (!destination) return;
    // Unlike a link, this leaves one step back to the index.
    location.replace(`#${destination.id}`);
    destination.scrollIntoView();
  }

  buttons.forEach((button) => button.addEventListener("click", () => jump(button)));
  document.addEventListener("keydown", (event) => {
    const button = buttons.find(({ dataset }) => dataset.key === event.key);
    if (button && !event.ctrlKey && !event.metaKey && !event.altKey) jump(button);
  });
  document.body.classList.add("scripted");
})();
