// The OpenAPI document as a page. FastAPI's own viewers load their code from other sites.

import { api, byId, el } from "./dom.js";

const EXAMPLE = {
  position: { game: "sevens", players: 4, seat: 0, hand: ["8H", "9H", "KH", "2D", "7D", "QD", "AC", "3C", "7C", "4S", "5S", "JS", "KS"], table: ["7H"], sizes: [13, 13, 13, 12] },
  policy: "champion",
};

function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if (schema.enum || "const" in schema) return (schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(" | ");
  const union = schema.anyOf ?? schema.oneOf;
  return union ? union.map(typeOf).join(" | ") : schema.items ? `[${typeOf(schema.items)}]` : schema.type;
}

const fields = (schema) => el("table", {}, ...Object.entries(schema.properties).map(([name, field]) => el("tr", {},
  el("td", {}, el("code", {}, name + (schema.required?.includes(name) ? "" : "?"))),
  el("td", {}, typeOf(field) + ("default" in field ? ` = ${JSON.stringify(field.default)}` : "")),
  el("td", {}, field.description ?? ""))));

function operation(path, method, { description, requestBody }) {
  const input = requestBody && el("textarea", { rows: 5, ariaLabel: "Request", value: JSON.stringify(EXAMPLE) }), output = el("pre");
  const send = async () => {
    output.textContent = await (await fetch(`.${path}`, { method, body: input?.value })).text();
  };
  return el("section", {}, el("h2", {}, `${method.toUpperCase()} ${path}`), el("p", {}, description),
    requestBody && fields(requestBody.content["application/json"].schema), input, el("button", { onclick: send }, "Try it"), output);
}

const { paths, components } = await api("openapi.json");
for (const [path, methods] of Object.entries(paths)) {
  byId("reference").append(...Object.entries(methods).map(([method, details]) => operation(path, method, details)));
}
for (const [name, schema] of Object.entries(components.schemas)) byId("reference").append(el("h2", {}, name), fields(schema));
