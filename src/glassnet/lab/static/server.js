// Questions to the server, at relative addresses, so that the lab also works behind a notebook's proxy.

const trouble = document.getElementById("trouble");
const busy = document.getElementById("busy");
const LOST = "The lab's server does not answer. If it was closed, start it again and reload this page.";
const slow = new Set();
let fading;

export function complain(error) {
  if (error.name === "AbortError") return;
  trouble.textContent = error.message;
  trouble.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (trouble.hidden = true), 9000);
}

export async function ask(path, query = {}, signal = undefined) {
  const timer = setTimeout(() => {
    slow.add(timer);
    busy.hidden = false;
  }, 2000);
  try {
    const request = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(query),
      signal,
    };
    const response = await fetch(`api/${path}`, request);
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    if (trouble.textContent === LOST) trouble.hidden = true;
    return answer;
  } catch (error) {
    throw error instanceof TypeError || error instanceof SyntaxError ? new Error(LOST) : error;
  } finally {
    clearTimeout(timer);
    slow.delete(timer);
    busy.hidden = !slow.size;
  }
}

// Runs the task, or if it is already running, once more after that. So a slider never builds up a queue.
export function latest(task) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      await task().catch(complain);
    }
    isRunning = false;
  };
}

export function every(milliseconds, task, signal) {
  const timer = setInterval(task, milliseconds);
  signal?.addEventListener("abort", () => clearInterval(timer));
}

export function base64(bytes) {
  let text = "";
  for (let start = 0; start < bytes.length; start += 8192)
    text += String.fromCharCode(...bytes.subarray(start, start + 8192));
  return btoa(text);
}

trouble.onclick = () => (trouble.hidden = true);
