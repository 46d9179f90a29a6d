// Questions to the server, at relative addresses, so that the lab also works behind a notebook's proxy.

const trouble = document.getElementById("trouble");
const busy = document.getElementById("busy");
const LOST = "The lab's server does not answer. If it was closed, start it again.";
const slow = new Set();
let fading;
let launch;
let isLost = false;

export const connection = new EventTarget(); // Its event is "restored", when the server answers again.

// Runs are asked for by number, and after a restart the same number may be another run.
export const expectLaunch = (name) => (launch = name);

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
      body: JSON.stringify({ ...query, launch }),
      signal,
    };
    const response = await fetch(`api/${path}`, request);
    const answer = await response.json();
    if (response.status === 409) location.reload();
    if (!response.ok) throw new Error(answer.error);
    if (isLost) {
      [isLost, trouble.hidden] = [false, true];
      connection.dispatchEvent(new Event("restored"));
    }
    return answer;
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof SyntaxError)) throw error;
    isLost = true;
    throw new Error(LOST);
  } finally {
    clearTimeout(timer);
    slow.delete(timer);
    busy.hidden = !slow.size;
  }
}

// Two tasks may fill one element, which is busy until both have ended.
function countTasks(element, change) {
  element.tasks = (element.tasks ?? 0) + change;
  element.ariaBusy = element.tasks ? true : null;
}

// Runs the task, or if it is already running, once more after that. So a slider never builds up a queue.
// The `outputs` are the elements that it fills. They fade while it is slow, and hide their old numbers if it fails.
export function latest(task, ...outputs) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    outputs.forEach((each) => countTasks(each, 1));
    while (isWanted) {
      isWanted = false;
      const hasFailed = await task().then(
        () => false,
        (error) => (complain(error), true),
      );
      outputs.forEach((each) => each.classList.toggle("failed", hasFailed));
    }
    outputs.forEach((each) => countTasks(each, -1));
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
