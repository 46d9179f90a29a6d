"""The Playground, from a click to the new picture in Chromium. Each row stands beside its goal."""

import shutil
import tempfile
from contextlib import chdir

from lab import QUIET, lab, row
from playwright.sync_api import sync_playwright

# Times each click, until the page holds the answer to it. With no selector, it times the frames of a training.
CLICKS = """async (selectors) => {
  const times = [], outcome = document.querySelector(".outcome");
  for (const selector of selectors) {
    const began = performance.now();
    await new Promise((done) => {
      const observer = new MutationObserver(() => (observer.disconnect(), done()));
      observer.observe(outcome, { childList: true });
      if (selector) document.querySelector(selector).click();
    });
    times.push(performance.now() - began);
    if (selector) await new Promise((done) => setTimeout(done, 50));
  }
  return times;
}"""
LARGEST = "hidden=12_12_12_12_12_12"


def buttons(*keys):
    return [f"[data-key='{key}']" for key in keys]


CASES = {
    "a unit added, each shape new": ("hidden=1_2", buttons("Add a unit in layer 1") * 11),
    "a unit removed from the largest network": (LARGEST, buttons("Remove a unit in layer 3") * 11),
    "another data set": ("", buttons("xor", "moons", "spirals", "blobs", "slope", "hills", "circles")),
    "the first epoch of a new shape": ("hidden=1_3", buttons("Add a unit in layer 1", "One epoch") * 11),
    "a frame of one epoch": ("", buttons("Play") + [""] * 60),
    "a frame of one epoch, the largest network": (LARGEST, buttons("Play") + [""] * 30),
}


def rows(wanted):
    cases = {title: case for title, case in CASES.items() if wanted(f"Lab: Playground, {title}")}
    if not cases:
        return
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        with lab("--data", "xor") as url:
            for title, (choices, selectors) in cases.items():
                page.goto(f"{url}#playground?{choices}")
                page.wait_for_selector(".outcome dl")
                times = page.evaluate(CLICKS, selectors)
                page.goto("about:blank")
                yield row(f"Playground, {title}", times[1::2] if "first epoch" in title else times, 100)
