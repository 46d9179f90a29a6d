"""The lab's speed, from outside its process: strokes, sliders and live training. It needs chromium on PATH.

python benchmarks/lab.py
"""

import http.client
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from harness import prepare_environment, print_header

GLASSNET = [sys.executable, "-m", "glassnet"]
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
ROUNDS = 5

# Draws a ring, and times each move of the pen until the page holds the new probabilities.
STROKES = """async () => {
  const pad = document.querySelector(".pad > canvas"), box = pad.getBoundingClientRect(), times = [];
  const fetchNow = window.fetch;
  let isSent;
  window.fetch = (url, request) => ((isSent ||= request.body.includes('"ink"')), fetchNow(url, request));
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


def report(title, milliseconds):
    ninth_decile = statistics.quantiles(milliseconds, n=10, method="inclusive")[-1]
    print(f"| {title} | {statistics.median(milliseconds):.1f} | {ninth_decile:.1f} |", flush=True)


def strokes(url, page):
    def draw(title, run):
        page.goto(url)
        page.select_option("#run", str(run))
        page.wait_for_selector(".said")
        report(title, page.evaluate(STROKES))
        page.goto("about:blank")

    print_header("Stroke to probabilities, in Chromium (ms)", "Median", "9 in 10 under")
    draw("mlp", 1)
    draw("cnn", 3)
    training = ask(url, "train/start", steps=200_000)["id"]
    draw("A network that is training at full speed", training)
    assert ask(url, "train/watch")["state"] == "running"
    ask(url, "train/steer", training=training, action="stop")


def sliders(url):
    def slide(title, path, queries, **common):
        times = []
        for query in queries:
            began = time.perf_counter()
            assert ask(url, path, **common, **query)["count"] == 10_000
            times.append(1000 * (time.perf_counter() - began))
        report(title, times)

    print_header("A slider rescores 10,000 images with mlp (ms)", "Median", "9 in 10 under")
    slide("Pruning", "units/score", [{"prune": share} for share in range(5, 100, 5)])
    slide("Confidence threshold", "mistakes/overview", [{"threshold": share / 100} for share in range(5, 100, 5)])
    slide("Noise, two runs", "stress/score", [{"noise": level} for level in range(3, 100, 5)], other=2)
    severities, sizes = [{"severity": level} for level in range(1, 6)], [{"epsilon": size} for size in range(3, 80, 4)]
    slide("Blur, two runs, before its chart is drawn", "stress/score", severities, other=2)
    slide("Blur, two runs", "stress/score", severities * 3, other=2)
    slide("FGSM, two runs", "stress/score", sizes, other=2)
    slide(
        "Noise under FGSM, two runs",
        "stress/score",
        [{"noise": level} for level in range(5, 50, 5)],
        other=2,
        epsilon=9,
    )


def live_training(url, page):
    def in_lab(is_in_browser):
        page.goto(f"{url}#train" if is_in_browser else "about:blank")
        page.wait_for_timeout(1000 * is_in_browser)  # As for a user, the page has loaded before Start is pressed.
        ask(url, "train/start")
        while ask(url, "train/watch", brief=is_in_browser)["state"] == "running":
            time.sleep(0.3)
        page.goto("about:blank")
        return ask(url, "train/watch")

    times = {"The command": [], "The lab, asked as its page asks": [], "The lab, drawn by Chromium with no GPU": []}
    for _ in range(ROUNDS):
        for title, is_in_browser in zip(list(times)[1:], (False, True), strict=True):
            found = in_lab(is_in_browser)
            times[title].append(found["seconds"])
        results = train(*shlex.split(found["repeat"]["command"])[1:])
        assert results["test_accuracy"] == found["curves"]["latest_score"]
        times["The command"].append(results["train_seconds"])
    print_header(f"{found['steps']:,} steps of 784-100-50-10", "Seconds", "Of the command's speed")
    for title, seconds in times.items():
        share = statistics.median(times["The command"]) / statistics.median(seconds)
        print(f"| {title} | {statistics.median(seconds):.2f} | {share:.0%} |")


def main():
    prepare_environment("starlette", "uvicorn")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.chdir(folder)
        for name, flags in {"clean": ["mlp"], "noisy": ["mlp", "--noise", "20"], "cnn": ["cnn"]}.items():
            train("train", "--recipe", *flags, "--epochs", "1", "--out", name)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        with lab("clean", "noisy", "cnn") as url:
            strokes(url, page)
            print()
            sliders(url)
            print()
            live_training(url, page)


if __name__ == "__main__":
    main()
