// Spares the page work whose inputs haven't changed.

/**
 * Returns a function that gives its last result for as long as its arguments stay the same.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} work
 * @returns {(...given: Arguments) => Result}
 */
export function memo(work) {
  /** @type {{given: Arguments, result: Result} | undefined} */
  let last;
  return (...given) => {
    if (!last?.given.every((value, i) => value === given[i])) last = {given, result: work(...given)};
    return last.result;
  };
}
