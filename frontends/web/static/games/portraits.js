// A portrait for each role in a family: the parents, the children, then the grandparents.

import { svg } from "../dom.js";

const SKINS = ["#f1c9a5", "#d9a273", "#a8714a", "#f4d3b8"];
const HAIRS = ["#5b3a21", "#26221c", "#b5651d", "#c9a24a"];
const [INK, LINEN, GREY] = ["#26221c", "#fffdf6", "#b9b4ac"];
const LINE = { stroke: INK, "stroke-width": 0.9, "stroke-linecap": "round" };

/** @type {(d: string, fill: string, more?: object) => Node} */
const path = (d, fill, more = {}) => svg("path", { d, fill, ...more });

/** @type {(cx: number, cy: number, r: number, fill: string, more?: object) => Node} */
const disc = (cx, cy, r, fill, more = {}) => svg("circle", { cx, cy, r, fill, ...more });

/** Clothes use the surrounding text's colour. @param {number} family @param {number} role */
export function portrait(family, role) {
  const woman = role % 2 === 1;
  const child = role === 2 || role === 3;
  const old = role > 3;
  const hair = old ? GREY : HAIRS[(family * 3 + (role % 2)) % HAIRS.length];
  const parts = [
    woman && !child && disc(30, old ? 10 : 9, 6, hair),
    woman && child && [disc(16, 31, 5, hair), disc(44, 31, 5, hair)],
    woman && disc(30, 25, 13.5, hair),
    path("M7 62c0-15 9-22 23-22s23 7 23 22z", "currentColor"),
    woman ? path("M21 41q9 12 18 0z", LINEN) : path("M23 40l7 16 7-16z", LINEN),
    !woman && path("M25 42l10 5v-5l-10 5z", INK),
    disc(30, 28, 11.5, SKINS[family % SKINS.length]),
    woman && path("M18 27q1-13 12-12 11-1 12 12-8-2-12-8-4 6-12 8", hair),
    role === 0 && path("M21 3h18v14h6v3H15v-3h6z", INK),
    role === 0 && path("M21 13h18v3H21z", "currentColor"),
    role === 2 && path("M18 23q0-11 12-11t12 8l7 3z", "currentColor"),
    role === 3 && path("M30 13l-8-5v9zl8-5v9z", "currentColor"),
    role === 4 && path("M19 30q2 17 11 17t11-17q-11 7-22 0M18 26q-1-7 4-8zM42 26q1-7-4-8z", hair),
    [disc(25.5, 27.5, 1.2, INK), disc(34.5, 27.5, 1.2, INK)],
    old && [disc(25.5, 27.5, 3.6, "none", LINE), disc(34.5, 27.5, 3.6, "none", LINE)],
    role === 0
      ? path("M30 31q-5 0-8 4 6 1 8-2 2 3 8 2-3-4-8-4", hair)
      : path("M26.5 34q3.5 2.5 7 0", "none", LINE),
  ];
  const transform = child ? "translate(5.4 11) scale(.82)" : "scale(1)";
  const figure = svg("g", { transform }, ...parts.flat().filter((part) => part !== false));
  return svg(
    "svg",
    { viewBox: "0 0 60 60", preserveAspectRatio: "xMidYMax", "aria-hidden": "true" },
    figure,
  );
}
