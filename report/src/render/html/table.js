// Folds, sorts and filters the index's table of files. Without this script the table is one open tree.
"use strict";

(() => {
  /**
   * A file or a folder.
   * @typedef {object} Entry
   * @property {HTMLTableRowElement} row
   * @property {string} path
   * @property {Entry | undefined} parent
   * @property {Entry[]} children None for a file.
   */

  /**
   * What the reader has chosen. The browser keeps it, for a reload and for the way back from a file.
   * @typedef {object} View
   * @property {string} filter
   * @property {boolean} isFlat
   * @property {boolean} showsAllRows
   * @property {number} column
   * @property {boolean} isReversed
   * @property {Record<string, boolean>} opened The folders that the reader opened or closed, by id.
   */

  /** Folders start open, level by level, as long as the table has no more rows than this. */
  const ROWS_AT_FIRST = 40;
  /** A browser takes a second to lay out 2,000 rows, too long for each letter of a filter. Others come on request. */
  const ROWS_AT_ONCE = 250;
  const NAME_COLUMN = 0;

  const section = /** @type {HTMLElement} */ (document.getElementById("files"));
  const body = /** @type {HTMLTableSectionElement} */ (section.querySelector("tbody.tree"));
  const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
  const flat = /** @type {HTMLInputElement} */ (document.getElementById("flat"));
  const rest = /** @type {HTMLButtonElement} */ (document.getElementById("rest"));
  const matchCount = /** @type {HTMLOutputElement} */ (section.querySelector("output"));
  const headings = [...section.querySelectorAll("th")];
  const byName = new Intl.Collator("en", { numeric: true }).compare;

  const entries = readEntries();
  const roots = entries.filter((entry) => !entry.parent);
  const files = entries.filter((entry) => !isFolder(entry));
  const openAtFirst = foldersThatFit();
  /** @type {View} */
  const view = history.state ?? {
    filter: "",
    isFlat: false,
    showsAllRows: false,
    column: NAME_COLUMN,
    isReversed: false,
    opened: {},
  };
  /**
   * A filter opens every folder with a match, until the reader closes it.
   * @type {Set<Entry>}
   */
  const closedMatches = new Set();

  /** @returns {Entry[]} */
  function readEntries() {
    /** @type {Entry[]} */
    const ancestors = [];
    return [...body.rows].map((row) => {
      const depth = Number(row.dataset.depth);
      const parent = ancestors[depth - 1];
      /** @type {Entry} */
      const entry = { row, path: row.dataset.path ?? "", parent, children: [] };
      parent?.children.push(entry);
      ancestors[depth] = entry;
      return entry;
    });
  }

  /**
   * @param {Entry} entry
   * @returns {boolean}
   */
  function isFolder(entry) {
    return entry.children.length > 0;
  }

  /** @returns {Set<Entry>} */
  function foldersThatFit() {
    /** @type {Set<Entry>} */
    const open = new Set();
    let rows = roots.length;
    for (let level = roots; level.length > 0; ) {
      const below = level.flatMap((entry) => entry.children);
      rows += below.length;
      if (rows > ROWS_AT_FIRST) break;
      level.forEach((entry) => open.add(entry));
      level = below;
    }
    return open;
  }

  /** @returns {string[]} */
  function filterWords() {
    return view.filter.toLowerCase().split(/\s+/).filter(Boolean);
  }

  /**
   * By name, folders come first. By a number, the worst comes first, and a row without one always last.
   * @param {Entry[]} unsorted
   * @returns {Entry[]}
   */
  function sorted(unsorted) {
    const direction = view.isReversed ? -1 : 1;
    const ranked = unsorted.map((entry) => {
      const rank = view.column === NAME_COLUMN ? Number(!isFolder(entry)) : entry.row.cells[view.column]?.dataset.rank;
      return { entry, rank: Number(rank ?? Infinity * direction) };
    });
    ranked.sort((left, right) => {
      const names = byName(left.entry.path, right.entry.path);
      if (view.column === NAME_COLUMN) return left.rank - right.rank || direction * names;
      return left.rank === right.rank ? names : direction * (left.rank - right.rank);
    });
    return ranked.map(({ entry }) => entry);
  }

  /**
   * @param {Entry} folder
   * @returns {boolean}
   */
  function isOpen(folder) {
    if (view.filter.trim()) return !closedMatches.has(folder);
    return view.opened[folder.row.id] ?? openAtFirst.has(folder);
  }

  /**
   * @param {Entry[]} matches
   * @returns {Entry[]} These files in their folders, less what is folded away.
   */
  function asTree(matches) {
    const wanted = new Set(matches);
    wanted.forEach((entry) => entry.parent && wanted.add(entry.parent));
    /** @type {(siblings: Entry[]) => Entry[]} */
    const unfold = (siblings) =>
      sorted(siblings.filter((entry) => wanted.has(entry))).flatMap((entry) => {
        if (!isFolder(entry)) return [entry];
        entry.row.querySelector("button")?.setAttribute("aria-expanded", String(isOpen(entry)));
        return isOpen(entry) ? [entry, ...unfold(entry.children)] : [entry];
      });
    return unfold(roots);
  }

  /** @returns {void} */
  function show() {
    const words = filterWords();
    const matches = files.filter(({ path }) => words.every((word) => path.toLowerCase().includes(word)));
    const focused = document.activeElement;
    const rows = (view.isFlat ? sorted(matches) : asTree(matches)).map(({ row }) => row);
    rest.hidden = view.showsAllRows || rows.length <= ROWS_AT_ONCE;
    rest.textContent = `Show all ${rows.length.toLocaleString("en")} rows`;
    body.replaceChildren(...(rest.hidden ? rows : rows.slice(0, ROWS_AT_ONCE)));
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    body.classList.toggle("flat", view.isFlat);
    const [shown, all] = [matches, files].map(({ length }) => length.toLocaleString("en"));
    matchCount.value = words.length > 0 ? `${shown} of ${all} files match` : "";
    headings.forEach((heading, column) => {
      const isAscending = view.isReversed === heading.classList.contains("largest-first");
      heading.ariaSort = column === view.column ? (isAscending ? "ascending" : "descending") : null;
    });
    history.replaceState(view, "");
  }

  /**
   * A source page links to each of its folders.
   * @returns {void}
   */
  function revealLinkedFolder() {
    const linked = entries.find(({ row }) => row.id && `#${row.id}` === location.hash);
    for (let folder = linked; folder; folder = folder.parent) view.opened[folder.row.id] ??= true;
    view.showsAllRows ||= Boolean(linked);
    show();
    linked?.row.scrollIntoView({ block: "center" });
  }

  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      view.isReversed = view.column === column && !view.isReversed;
      view.column = column;
      show();
    });
  });
  for (const folder of entries.filter(isFolder)) {
    folder.row.addEventListener("click", () => {
      if (!view.filter.trim()) view.opened[folder.row.id] = !isOpen(folder);
      else if (!closedMatches.delete(folder)) closedMatches.add(folder);
      show();
    });
  }
  filter.addEventListener("input", () => {
    view.filter = filter.value;
    view.showsAllRows = false;
    closedMatches.clear();
    show();
  });
  rest.addEventListener("click", () => {
    view.showsAllRows = true;
    show();
  });
  flat.addEventListener("change", () => {
    view.isFlat = flat.checked;
    show();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === filter || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    filter.focus();
  });

  filter.value = view.filter;
  flat.checked = view.isFlat;
  section.querySelectorAll("button").forEach((button) => (button.disabled = false));
  document.body.classList.add("scripted");
  revealLinkedFolder();
})();
