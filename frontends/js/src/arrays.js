// Arrays of numbers.

/** @param {number} length */
export const range = (length) => [...Array(length).keys()];

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A multi-hot vector over `order`. @param {Iterable<number>} members @param {number[]} order */
export function marks(members, order) {
  const marked = new Set(members);
  return order.map((shown) => +marked.has(shown));
}
