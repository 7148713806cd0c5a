// The browser's local storage, which may be denied or full.

/**
 * @param {string} key
 * @returns {string | undefined}
 */
export function stored(key) {
  try {
    return localStorage.getItem(key) ?? undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {string} key
 * @param {string | undefined} value Without one, the key is removed.
 * @returns {boolean} Whether that could be done.
 */
export function store(key, value) {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    return true;
  } catch {
    return false;
  }
}
