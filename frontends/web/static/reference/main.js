// The OpenAPI document as a page. FastAPI's own viewers load their code from other sites.

import { byId, el } from "../dom.js";

const EXAMPLE = {
  position: {
    game: "sevens",
    players: 4,
    seat: 0,
    hand: ["8H", "9H", "KH", "2D", "7D", "QD", "AC", "3C", "7C", "4S", "5S", "JS", "KS"],
    table: ["7H"],
    sizes: [13, 13, 13, 12],
  },
  policy: "grandmaster",
};

/** @typedef {Record<string, any>} Schema */

/** @param {Schema} schema @returns {string} */
function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  /** @type {unknown[] | undefined} */
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
  const union = schema.anyOf ?? schema.oneOf;
  if (union) return union.map(typeOf).join(" | ");
  return schema.items ? `[${typeOf(schema.items)}]` : (schema.type ?? "any");
}

/** @param {Schema} schema */
function fields({ properties = {}, required = [] }) {
  const rows = Object.entries(properties).map(([name, field]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, el("code", {}, required.includes(name) ? name : `${name}?`)),
      el("td", {}, typeOf(field), "default" in field && ` = ${JSON.stringify(field.default)}`),
      el("td", {}, field.description),
    ),
  );
  return el("table", {}, ...rows);
}

/** @param {string} path @param {string} method @param {Schema} details */
function operation(path, method, { description, requestBody }) {
  const value = JSON.stringify(EXAMPLE, null, 2);
  const input = el("textarea", { rows: 12, ariaLabel: "Request", value });
  const answer = el("div", { role: "status" });

  async function send() {
    // Each request gets a new box, so the answer to an earlier request never stays on the page.
    const box = el("pre", { tabIndex: 0 }, "Waiting…");
    const status = el("p", {});
    answer.replaceChildren(status, box);
    try {
      const response = await fetch(`.${path}`, { method, body: requestBody && input.value });
      status.textContent = `Status: ${response.status} ${response.statusText}`;
      box.textContent = JSON.stringify(await response.json(), null, 2);
    } catch {
      box.textContent = status.textContent
        ? "The answer is not JSON."
        : "The server cannot be reached.";
    }
  }

  return el(
    "section",
    {},
    el("h2", {}, `${method.toUpperCase()} ${path}`),
    el("p", {}, description),
    requestBody && fields(requestBody.content["application/json"].schema),
    requestBody && input,
    el("button", { onclick: send }, "Try it"),
    answer,
  );
}

const { paths, components } = await (await fetch("openapi.json")).json();
for (const [path, methods] of Object.entries(paths)) {
  for (const [method, details] of Object.entries(methods)) {
    byId("reference").append(operation(path, method, details));
  }
}
for (const [name, schema] of Object.entries(components.schemas)) {
  byId("reference").append(el("h2", {}, name), fields(schema));
}
