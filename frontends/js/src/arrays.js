// Arrays of numbers.

/** @param {number} length */
export const range = (length) => [...Array(length).keys()];

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A 1 at each member's index. @param {Iterable<number>} members @param {number} length */
export function marks(members, length) {
  /** @type {number[]} */
  const row = Array(length).fill(0);
  for (const member of members) row[member] = 1;
  return row;
}
