"""Each view in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import glassnet as gn

expect = pytest.importorskip("playwright.sync_api").expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def slide(page, name, value):
    page.get_by_role("slider", name=name).fill(str(value))


def test_draw(serve, tab, dense_run, digits, tmp_path):
    page = tab(serve(dense_run).url)
    said = page.locator(".said strong")
    expect(said).to_have_text("7")
    box = page.locator(".pad").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 95, box["y"] + 250, steps=4)
    expect(said).to_have_text("1")  # While the button is still down.
    page.mouse.up()
    expect(page.locator(".stage")).to_have_count(3)
    press(page, "Clear")
    expect(page.locator(".said")).to_contain_text("blank")
    Image.fromarray(255 - digits.test.inputs[3]).resize((200, 200), Image.BICUBIC).save(tmp_path / "zero.png")
    page.locator("input[type=file]").set_input_files(tmp_path / "zero.png")
    expect(said).to_have_text("0")
    page.locator(".sample").first.click()
    expect(page.locator(".said")).to_contain_text("The label is 7")
    page.locator("input[type=file]").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": b"%PDF-"})
    expect(page.get_by_role("alert")).to_contain_text("PDF")


def test_follow_by_keyboard(serve, tab, dense_run, digits):
    page = tab(serve(dense_run).url)
    expect(page.locator(".said")).to_be_visible()
    page.keyboard.press("2")
    expect(page.locator(".equation h2")).to_have_text("Input")
    page.keyboard.press("ArrowRight")
    outputs = dense_run.model.output(digits.test.inputs[0], 0)[0]
    result = page.locator(".equation .working strong")
    expect(result).to_have_text(f"= {outputs.max():.4g}")
    page.locator(".pickable").click(position={"x": 3, "y": 3})
    expect(result).to_have_text(f"= {outputs[0]:.4g}".replace("-", "−"))
    page.keyboard.press("ArrowRight")
    expect(result).to_have_text(f"= {outputs[1]:.4g}".replace("-", "−"))
    page.get_by_label("Right answer").select_option("3")
    press(page, "back: One weight")
    expect(page.locator(".one-weight")).to_contain_text("agrees with backpropagation")


def test_units(serve, tab, dense_run):
    page = tab(serve(dense_run).url + "#units")
    accuracy, left = page.locator(".headline dd").first, page.locator(".headline dd").last
    expect(accuracy).to_contain_text(f"{dense_run.results['test_accuracy']:.2%}")
    press(page, "Unit 3")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".detail h2")).to_have_text("Unit 4")
    press(page, "Switch it off")
    expect(left).to_contain_text("1 unit off")
    slide(page, "Prune", 100)
    expect(left).to_have_text(re.compile("^01 unit"))
    expect(page.locator(".map canvas")).to_have_count(4)


def test_stress(serve, tab, dense_run, digits):
    noisy = gn.train(digits, dense_run.recipe, out="noisy", noise=20)
    page = tab(serve(dense_run, noisy).url + "#stress")
    expect(page.locator(".side .legend")).to_have_text(["trained clean", "trained on noise"])
    for name, level, under in (
        ("Pixels", 30, gn.Noise(30)),
        ("Severity", 4, gn.battery.Blur(4)),
        ("Each", 20, gn.FGSM(20 / 255)),
    ):
        slide(page, name, level)
        scores = [f"{run.model.evaluate(digits.test, under=under).accuracy:.2%}" for run in (dense_run, noisy)]
        expect(page.locator(".side dd")).to_contain_text(scores)
        slide(page, name, 0)
    expect(page.locator(".plot polyline")).to_have_count(6)


def test_mistakes(serve, tab, dense_run, digits):
    page = tab(serve(dense_run).url + "#mistakes")
    count = dense_run.results["confusion"][1][1]
    press(page, f"{count} of 1 taken for 1")
    expect(page.get_by_role("heading", name=f"{count} labelled 1 and taken for 1")).to_be_visible()
    expect(page.locator(".case")).to_have_count(6)
    slide(page, "Answer only", 100)
    result = dense_run.model.evaluate(digits.test)
    surest = np.argsort(dense_run.model.probabilities(digits.test.inputs).max(axis=1))[150:]
    expect(page.locator(".threshold dd")).to_contain_text([f"{result.sample_scores[surest].mean():.2%}", "150"])
    page.get_by_role("link", name="Follow it").first.click()
    expect(page.get_by_label("Right answer")).to_have_value("1")


def test_train_in_two_tabs_of_which_one_closes(serve, tab, table_run):
    lab = serve(table_run)
    first, second = tab(lab.url + "#train"), tab(lab.url + "#train")
    first.get_by_label("Hidden layers").fill("6, 5")
    first.get_by_label("Steps", exact=True).fill("100000")
    first.get_by_label("Pace").select_option("10 steps a second")
    press(first, "One step")
    expect(second.get_by_text("This is the latest training, new network 1, and not a&amp;b.")).to_be_visible()
    expect(first.locator("#run option:checked")).to_contain_text("new network 1")
    expect(first.get_by_text("This is the latest training")).to_have_count(0)
    expect(second.locator(".histogram")).to_have_count(6)
    expect(second.get_by_label("Hidden layers")).to_have_value("6, 5")
    slide(first, "Noise", 15)
    press(first, "Go on")
    lab.until(lambda found: found["step"] > 2)
    first.close()
    press(second, "Pause")
    press(second, "Stop")
    expect(second.locator(".repeat pre").first).to_contain_text("changes=[{step=1, noise=15}]")
    press(second, "Save")
    expect(second.locator(".saved")).to_contain_text("lab-1")
    assert gn.Run("runs/lab-1").recipe.hidden == (6, 5)


def test_with_no_run_it_trains_at_once_and_survives_diverging_and_closing(serve, tab, people):
    lab = serve(data=gn.load_dataset(people, label="age", task="regression"))
    page = tab(lab.url)
    expect(page.locator(".repeat pre")).to_have_count(2)
    page.get_by_role("slider", name="Rate").press("End")
    press(page, "Start")
    expect(page.locator(".controls .notice")).to_contain_text("diverged")
    lab.lab.close()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


@pytest.mark.parametrize("name", ["table_run", "regression_run"])
def test_a_table_gets_its_views_and_its_names_stay_text(serve, tab, request, name):
    run = request.getfixturevalue(name)
    page = tab(serve(run).url)
    expect(page.locator("#run")).to_have_text(run.folder.name)
    page.get_by_label("income").fill("100000")
    row = run.dataset.test.inputs[0]
    row = row.with_cells(np.where(np.array(row.names) == "income", 100000, row.cells))
    answer = run.model.predict(row)[0]
    expect(page.locator(".said strong")).to_have_text(answer if run.model.task.has_classes else f"{answer:,.5g}")
    press(page, "Switch between light and dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 29)")
    for view, last in {"follow": ".panels", "units": ".detail", "stress": ".stressed", "mistakes": ".case"}.items():
        page.locator(f"nav a[href='#{view}']").click()
        expect(page.locator(last).first).to_contain_text("<b>town</b>")
        expect(page.locator("main img")).to_have_count(0)
        expect(page.get_by_role("alert")).to_have_count(0)


def test_an_ensemble_with_dates_and_text_and_no_test_split(serve, tab, tmp_path):
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(60) * 31, "h")
    rows = pd.DataFrame({"when": when, "note": [f"seen on day {day}" for day in range(60)], "target": when.hour / 7})
    run = gn.train(rows, out=tmp_path / "run", test="none", columns={"note": "text"}, ensemble=2, hidden=[4], epochs=20)
    page = tab(serve(run).url)
    expect(page.get_by_label("note")).to_have_value("seen on day 0")
    expect(page.get_by_label("when")).to_have_value("2024-01-01T00:00")
    page.get_by_label("when").fill("2024-02-03T18:00")
    answer = run.model.predict({"when": "2024-02-03 18:00", "note": "seen on day 0"})[0]
    expect(page.locator(".said strong")).to_have_text(f"{answer:,.5g}")
    for view, last in {"follow": ".panels", "units": ".detail", "mistakes": ".case", "stress": ".stressed"}.items():
        page.locator(f"nav a[href='#{view}']").click()
        expect(page.locator(last).first).to_contain_text("2024-0")
        expect(page.locator("main")).not_to_contain_text("Test ")
        expect(page.get_by_role("alert")).to_have_count(0)
