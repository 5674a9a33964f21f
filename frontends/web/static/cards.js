// Card faces, drawn here: a portrait for each role, and pips for Sevens.

import { el } from "./dom.js";

const SUITS = { H: "♥", D: "♦", C: "♣", S: "♠" };
const KIN = ["", "’s Wife", "’s Son", "’s Daughter"];
const SKINS = ["#f1c9a5", "#d9a273", "#a8714a", "#f4d3b8"];
const HAIRS = ["#5b3a21", "#26221c", "#b5651d", "#c9a24a"];

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function portrait(family, role) {
  const woman = role % 2, child = role === 2 || role === 3, old = role > 3;
  const hair = old ? "#b9b4ac" : HAIRS[(family * 3 + woman) % 4];
  const path = (d, fill, more = {}) => shape("path", { d, fill, ...more });
  const disc = (cx, cy, r, fill, more = {}) => shape("circle", { cx, cy, r, fill, ...more });
  const line = { stroke: "#26221c", "stroke-width": 0.9, "stroke-linecap": "round" };
  const parts = [
    woman && !child && disc(30, old ? 10 : 9, 6, hair),
    woman && child && [disc(16, 31, 5, hair), disc(44, 31, 5, hair)],
    woman && disc(30, 25, 13.5, hair),
    path("M7 62c0-15 9-22 23-22s23 7 23 22z", "currentColor"),
    woman ? path("M21 41q9 12 18 0z", "#fffdf6") : path("M23 40l7 16 7-16z", "#fffdf6"),
    !woman && path("M25 42l10 5v-5l-10 5z", "#26221c"),
    disc(30, 28, 11.5, SKINS[family % 4]),
    woman && path("M18 27q1-13 12-12 11-1 12 12-8-2-12-8-4 6-12 8", hair),
    role === 0 && path("M21 3h18v14h6v3H15v-3h6z", "#26221c"),
    role === 0 && path("M21 13h18v3H21z", "currentColor"),
    role === 2 && path("M18 23q0-11 12-11t12 8l7 3z", "currentColor"),
    role === 3 && path("M30 13l-8-5v9zl8-5v9z", "currentColor"),
    role === 4 && path("M19 30q2 17 11 17t11-17q-11 7-22 0M18 26q-1-7 4-8zM42 26q1-7-4-8z", hair),
    disc(25.5, 27.5, 1.2, "#26221c"), disc(34.5, 27.5, 1.2, "#26221c"),
    old && [disc(25.5, 27.5, 3.6, "none", line), disc(34.5, 27.5, 3.6, "none", line)],
    role === 0 ? path("M30 31q-5 0-8 4 6 1 8-2 2 3 8 2-3-4-8-4", hair) : path("M26.5 34q3.500 2.500 7 0", "none", line),
  ];
  const figure = shape("g", child ? { transform: "translate(5.400 11) scale(.82)" } : {}, ...parts.flat().filter(Boolean));
  return shape("svg", { viewBox: "0 0 60 60", "aria-hidden": "true" }, figure);
}

export class Deck {
  constructor(game, { roles, trades }, families) {
    Object.assign(this, { game, roles, trades, families, sevens: game === "sevens" });
    this.places = new Map(families.flatMap((_, family) => roles.map((_, role) => [this.name(family, role), { family, role }])));
  }

  name(family, role) {
    return this.roles[role] + (this.sevens ? "" : " ") + this.families[family];
  }

  familyOf(name) {
    return this.places.get(name).family;
  }

  spoken(name) {
    return this.sevens ? name.slice(0, -1) + SUITS[name.at(-1)] : name;
  }

  tint(node, family) {
    node.style.setProperty("--hue", ((family * 3) % this.families.length) * (360 / this.families.length));
    return node;
  }

  /** A card's face; a button if it is given something to do. */
  face(name, onclick) {
    const { family, role } = this.places.get(name), title = this.families[family];
    const card = el(onclick ? "button" : "div", { className: "card", onclick, title: this.spoken(name), ariaLabel: this.spoken(name) });
    if (!onclick) card.role = "img";
    card.dataset.card = name;
    if (this.sevens) {
      card.classList.add("pips", family < 2 ? "red" : "black");
      card.append(el("b", {}, this.roles[role]), el("small", {}, SUITS[title]), el("span", {}, SUITS[title]));
      return card;
    }
    const trade = this.game === "happy_families" && Object.hasOwn(this.trades, title) && el("small", {}, this.trades[title] + KIN[role]);
    card.classList.add("person");
    card.append(el("b", {}, title), portrait(family, role), el("span", {}, this.roles[role]), trade || "");
    return this.tint(card, family);
  }

  back() {
    return el("div", { className: "card back" });
  }
}
