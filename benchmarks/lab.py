"""The lab, from outside its process. It has no peer, so each row stands beside its goal. Needs chromium on PATH."""

import http.client
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager

from playwright.sync_api import sync_playwright

from harness import Row

GLASSNET = [sys.executable, "-m", "glassnet"]
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
ROUNDS = 5

# Draws a ring, and times each move of the pen until the page holds the new probabilities.
STROKES = """async () => {
  const pad = document.querySelector(".pad > canvas"), box = pad.getBoundingClientRect(), times = [];
  const fetchNow = window.fetch;
  let isSent;
  window.fetch = (url, request) => ((isSent ||= request.body.includes('"strokes"')), fetchNow(url, request));
  for (let number = 0; number < 60; number++) {
    const along = (turn) => 0.5 + 0.3 * turn(number / 10);
    const [clientX, clientY] = [box.x + box.width * along(Math.cos), box.y + box.height * along(Math.sin)];
    const place = { pointerId: 1, clientX, clientY };
    const began = performance.now();
    isSent = false;
    await new Promise((done) => {
      const observer = new MutationObserver(() => isSent && (observer.disconnect(), done()));
      observer.observe(document.querySelector(".verdict"), { childList: true });
      pad.dispatchEvent(new PointerEvent(number ? "pointermove" : "pointerdown", place));
    });
    times.push(performance.now() - began);
    await new Promise((done) => setTimeout(done, 20));
  }
  window.fetch = fetchNow;
  return times;
}"""

# Times each of some actions, until the page has the answer to its request and nothing is busy any more.
ACTIONS = """async ([kind, selector, count]) => {
  const target = document.querySelector(selector), times = [];
  const act = {
    typing: (number) => {
      target.value = "First Citizen: Before we proceed any further, hear me speak. All: Speak.".slice(0, number + 1);
      target.dispatchEvent(new Event("input"));
    },
    stepping: () => target.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true })),
    sliding: (number) => {
      target.value = (number + 1) % target.max;
      target.dispatchEvent(new Event("input"));
    },
  }[kind];
  const idle = async () => {
    while (document.querySelector("[aria-busy=true]")) await new Promise((done) => setTimeout(done));
    document.body.offsetHeight;  // Reading it lays the page out.
  };
  for (let number = 0; number < count; number++) {
    await idle();
    const began = performance.now();
    act(number);
    await idle();
    times.push(performance.now() - began);
    await new Promise((done) => setTimeout(done, 20));
  }
  return times;
}"""


def train(*flags):
    done = subprocess.run([*GLASSNET, *flags, "--no-report", "--json"], capture_output=True, check=True)
    return json.loads(done.stdout)


@contextmanager
def lab(*runs):
    command = [*GLASSNET, "lab", *runs, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def ask(url, path, **query):
    connection = http.client.HTTPConnection(url.split("/")[2])
    connection.request("POST", f"/api/{path}", json.dumps({"run": 1} | query))
    answer = json.load(connection.getresponse())
    assert "error" not in answer, answer
    return answer


def row(title, milliseconds, goal):
    return Row(f"Lab: {title}", "ms", {"glassnet": statistics.median(milliseconds), "the goal": goal})


def strokes(url, page):
    def draw(title, run):
        page.goto(url)
        page.wait_for_selector(".said")
        page.select_option("#run", str(run))
        page.wait_for_selector(".said")
        times = page.evaluate(STROKES)
        page.goto("about:blank")
        return row(f"Draw, stroke to probabilities in Chromium, {title}", times, 30)

    yield draw("mlp", 1)
    yield draw("cnn", 3)
    training = ask(url, "train/start", steps=200_000)["id"]
    yield draw("while it trains", training)
    assert ask(url, "train/watch")["state"] == "running"
    ask(url, "train/steer", training=training, action="stop")


def sliders(url):
    def slide(title, path, queries, count=10_000, **common):
        times = []
        for query in queries:
            began = time.perf_counter()
            assert ask(url, path, **common, **query)["count"] == count
            times.append(1000 * (time.perf_counter() - began))
        return row(f"{title}, on {count:,} images", times, 100)

    yield slide("Units, pruning", "units/score", [{"prune": share} for share in range(5, 100, 5)])
    yield slide(
        "Mistakes, the threshold", "mistakes/overview", [{"threshold": share / 100} for share in range(5, 100, 5)]
    )
    yield slide("Stress, noise, two runs", "stress/score", [{"noise": level} for level in range(3, 100, 5)], other=2)
    severities, sizes = [{"severity": level} for level in range(1, 6)], [{"epsilon": n / 200} for n in range(3, 60, 3)]
    for corruption in ("gaussian noise", "rotation", "blur"):  # The first is the slowest of all.
        title = f"Stress, {corruption}, two runs, before its chart is drawn"
        yield slide(title, "stress/score", severities, other=2, corruption=corruption)
    yield slide("Stress, blur, two runs", "stress/score", severities * 3, other=2)
    yield slide("Stress, FGSM, two runs", "stress/score", sizes, other=2)
    yield slide("Stress, PGD, two runs", "stress/score", sizes[::2], count=1000, other=2, attack="pgd")
    levels = [{"noise": level} for level in range(5, 50, 5)]
    yield slide("Stress, noise under FGSM, two runs", "stress/score", levels, other=2, epsilon=0.035)
    yield slide("Stress, blur under FGSM, two runs", "stress/score", severities, other=2, epsilon=0.035)


def live_training(url, page):
    def in_lab():
        page.goto(f"{url}#train")
        page.wait_for_timeout(1000)  # As for a user, the page has loaded before Start is pressed.
        ask(url, "train/start")
        while ask(url, "train/watch", brief=True)["state"] == "running":
            time.sleep(0.3)
        page.goto("about:blank")
        return ask(url, "train/watch")

    ours, commands = [], []
    for _ in range(ROUNDS):
        found = in_lab()
        results = train(*shlex.split(found["repeat"]["command"])[1:])
        assert results["test_accuracy"] == found["curves"]["latest_score"]
        ours.append(found["seconds"])
        commands.append(results["train_seconds"])
    times = {
        "glassnet": statistics.median(ours),
        "the goal, 80% of the command's speed": statistics.median(commands) / 0.8,
    }
    yield Row("Lab: Train, drawn live by Chromium with no GPU", "s", times)


def keys_and_sliders(url, page):
    """Each prompt has a new length, up to gpt-tiny's whole context."""

    def timed(title, address, *action):
        page.goto(f"{url}#{address}")
        page.wait_for_selector("main :is(canvas, .bar)")
        times = page.evaluate(ACTIONS, action)
        assert not page.locator(".failed").count()
        page.goto("about:blank")
        return row(f"{title}, in Chromium", times, 100)

    for title, run, steps in (("mlp", "clean", 12), ("cnn", "cnn", 20), ("gpt-tiny", "gpt", 94)):
        yield timed(f"Follow the numbers, the next step, {title}", f"follow?run={run}", "stepping", "body", steps)
        yield timed(
            f"Follow the numbers, the rate, {title}", f"follow?run={run}&step=999", "sliding", "[type=range]", 15
        )
    yield timed("Text, a key, gpt-tiny", "text?run=gpt", "typing", "textarea", 64)
    yield timed("Text, a key with a head off, gpt-tiny", "text?run=gpt&off=[5]", "typing", "textarea", 64)
    yield timed("Follow the numbers, a key at attention, gpt-tiny", "follow?run=gpt&step=5", "typing", "textarea", 64)


def following(url):
    for title, run in {"mlp": 1, "cnn": 3}.items():
        times = []
        for index in range(10):
            began = time.perf_counter()
            ask(url, "follow/step", run=run, step=3, sample={"test": index})
            times.append(1000 * (time.perf_counter() - began))
        yield row(f"Follow the numbers, a new image, {title}", times, 100)


def stressed_sample(url):
    """From all over the test set, as a later image takes longer: its random draws follow the others'."""
    for title, run in {"mlp": 1, "cnn": 3}.items():
        times = []
        for level in range(1, 11):
            began = time.perf_counter()
            ask(url, "stress/sample", run=run, sample={"test": 1000 * level - 1}, noise=level, severity=3, epsilon=0.1)
            times.append(1000 * (time.perf_counter() - began))
        yield row(f"Stress, the shown image under blur, noise and FGSM, {title}", times, 100)


def rows(wanted):
    if not wanted("Lab: "):
        return
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        for name, flags in {"clean": ["mlp"], "noisy": ["mlp", "--noise", "20"], "cnn": ["cnn"]}.items():
            train("train", "--recipe", *flags, "--epochs", "1", "--out", name)
        train("train", "shakespeare", "--recipe", "gpt-tiny", "--steps", "20", "--out", "gpt")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        with lab("clean", "noisy", "cnn", "gpt") as url:
            yield from [
                *strokes(url, page),
                *keys_and_sliders(url, page),
                *following(url),
                *stressed_sample(url),
                *sliders(url),
                *live_training(url, page),
            ]
