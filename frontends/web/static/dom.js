// Helpers for the page and its stored settings. Text only ever enters the page as text nodes.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const dialogById = (id) => /** @type {HTMLDialogElement} */ (byId(id));

/** @param {string} id */
export const fieldById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** Skips unchanged text, which a screen reader would read again. @param {string} id @param {string} text */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string | null | undefined | false)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Node} children
 */
export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
  node.append(...children);
  return node;
}

/**
 * A button that ignores the second click of a double click, because the first click may have
 * replaced another button with this one.
 * @param {string} className
 * @param {() => void} act
 * @param {...(Node | string)} children
 */
export function button(className, act, ...children) {
  return el("button", { className, onclick: (click) => click.detail > 1 || act() }, ...children);
}

/** @param {HTMLElement} select @param {[string, string][]} pairs @param {unknown} chosen */
export function fill(select, pairs, chosen) {
  const options = pairs.map(([value, words]) =>
    el("option", { value, selected: value === `${chosen}` }, words),
  );
  select.replaceChildren(...options);
}

/** @type {(count: number, one: string, many?: string) => string} */
export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

/** Null if the browser blocks storage, so play continues. @param {string} key @returns {any} */
export function loadSetting(key) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} key @param {unknown} value */
export function saveSetting(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // Storage is unavailable, so the choice lasts only for this visit.
  }
}
