// What the browser keeps between visits. In a notebook's frame it may refuse, and a photo may not fit.

export function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(`glassnet ${key}`));
  } catch {
    return null;
  }
}

export function store(key, value) {
  try {
    localStorage.setItem(`glassnet ${key}`, JSON.stringify(value));
  } catch {
    // It then lasts until the page is reloaded.
  }
}
