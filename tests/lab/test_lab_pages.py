"""Each view in a real browser."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import glassnet as gn
from glassnet.display import quantity
from glassnet.lab import context

expect = pytest.importorskip("playwright.sync_api").expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def slide(page, name, value):
    page.get_by_role("slider", name=name).fill(str(value))


def go(page, view):
    page.locator(f"nav a[data-key='{view}']").click()


def stroke(page, *points):
    box = page.locator(".pad").bounding_box()
    for number, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x, box["y"] + y)
        if not number:
            page.mouse.down()
    page.mouse.up()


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
    expect(page).to_have_url(re.compile("photo="))
    page.reload()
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
    page.keyboard.press("Shift+ArrowRight")
    expect(result).to_have_text(f"= {outputs[1]:.4g}".replace("-", "−"))
    page.get_by_label("Target: the right answer").select_option("3")
    page.get_by_label("Target: your choice").press("ArrowRight")
    expect(page.locator(".equation h2")).to_have_text("ReLU")
    expect(page.get_by_label("Target")).to_have_value("3")
    press(page, "back: One weight")
    expect(page.locator(".one-weight")).to_contain_text("agrees with backpropagation")


def test_the_address_gives_the_same_page_with_its_drawing_and_theme(serve, tab, dense_run, tmp_path):
    twin = shutil.copytree(dense_run.folder, tmp_path / "other" / dense_run.folder.name)
    page = tab(serve(dense_run, twin, data=dense_run.dataset).url + "#follow")
    page.get_by_label("Run", exact=True).select_option(f"other/{twin.name}")
    page.get_by_label("Test sample").fill("12")
    page.keyboard.press("Enter")
    press(page, "forward: Softmax")
    press(page, "Switch between light and dark")
    expect(page).to_have_url(re.compile("#follow.run=other.*&sample=12&step=6$"))
    page = tab(page.url)
    expect(page.locator(".equation h2")).to_have_text("Softmax")
    expect(page.get_by_label("Test sample")).to_have_value("12")
    expect(page.locator("#run option:checked")).to_have_text(f"other/{twin.name}")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 29)")

    go(page, "draw")
    stroke(page, (60, 60), (220, 60))
    go(page, "follow")
    expect(page.get_by_label("Target: the network's own guess")).to_be_visible()
    page.go_back()
    stroke(page, (220, 60), (120, 270))
    expect(page).to_have_url(re.compile(r"drawing=\w{8}\.\w{8}$"))
    page.reload()
    expect(page.locator(".said strong")).to_have_text("7")


def test_no_old_number_outlasts_a_failure_or_a_restart(serve, tab, dense_run, table_run):
    lab = serve(dense_run)
    page = tab(lab.url + "#units")
    expect(page.get_by_text("Test accuracy")).to_be_visible()
    page.route("**/units/score", lambda route: route.fulfill(status=500, json={"error": "No."}), times=1)
    slide(page, "Prune", 50)
    expect(page.get_by_text("Test accuracy")).to_be_hidden()
    slide(page, "Prune", 60)
    expect(page.get_by_text("Test accuracy")).to_be_visible()
    lab.lab.close()
    serve(table_run, port=lab.lab.port)
    expect(page.locator("#run")).to_have_text("a&amp;b")
    expect(page.locator(".notice")).to_contain_text(f"no run called “{dense_run.folder.name}”")


def test_a_score_on_part_of_the_test_set_says_so_until_the_whole_one_comes(serve, tab, dense_run, monkeypatch):
    monkeypatch.setattr(context, "MOST_SAMPLES", 100)
    page, whole = tab(serve(dense_run).url), f"Test accuracy{dense_run.results['test_accuracy']:.2%}"
    held = []
    page.route("**/units/whole_score", lambda route: held.append(route))
    with page.expect_request("**/units/whole_score"):
        go(page, "units")
    expect(page.locator(".headline")).to_contain_text("On 100 of the 300 test samples")
    held[0].continue_()
    expect(page.locator(".headline")).to_contain_text(whole)
    go(page, "mistakes")
    expect(page.locator(".review .headline").first).to_contain_text(whole)


def test_units(serve, tab, dense_run):
    page = tab(serve(dense_run).url + "#units")
    accuracy, left = page.locator(".headline dd").first, page.locator(".headline dd").last
    expect(accuracy).to_contain_text(f"{dense_run.results['test_accuracy']:.2%}")
    press(page, "Unit 3")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".detail h2")).to_have_text("Unit 4")
    page.get_by_label("Layer", exact=False).first.select_option(index=1)
    page.get_by_label("Order").select_option("As 0 likes them")
    sheet = gn.plots.class_units(dense_run.model, dense_run.dataset.test, classes=[0])
    liked = next(text for text in sheet.texts if text.get_fontsize() == 7).get_text()  # Under its first picture.
    expect(page.locator(".unit").first).to_have_text(liked)
    expect(page.locator(".detail h2")).to_have_text(f"Unit {liked}")
    press(page, "Switch it off")
    expect(left).to_contain_text("1 unit off")
    slide(page, "Prune", 100)
    expect(left).to_have_text(re.compile("^01 unit"))
    expect(page.locator(".map canvas")).to_have_count(4)


def test_stress(serve, tab, dense_run, digits):
    noisy = gn.train(digits, dense_run.recipe, out="noisy", noise=20)
    page = tab(serve(dense_run, noisy).url + "#stress")
    expect(page.locator(".side .legend")).to_have_text(["trained clean", "trained on 20% noise"])
    for name, level, under in (
        ("Pixels", 30, gn.Noise(30)),
        ("Severity", 4, gn.battery.Blur(4)),
        ("Each", 20, gn.FGSM(0.1)),
    ):
        slide(page, name, level)
        scores = [f"{run.model.evaluate(digits.test, under=under).accuracy:.2%}" for run in (dense_run, noisy)]
        expect(page.locator(".side dd")).to_contain_text(scores)
        if name == "Each":
            expect(page.locator("output").last).to_have_text("0.1")
        slide(page, name, 0)
    expect(page.locator(".said")).to_contain_text(["The label is 7"] * 2)
    expect(page.locator(".plot polyline")).to_have_count(6)


def test_mistakes(serve, tab, dense_run, digits):
    page = tab(serve(dense_run).url + "#mistakes")
    count = dense_run.results["confusion"][1][1]
    press(page, f"{count} of 1 taken for 1")
    expect(page.get_by_role("heading", name=f"{count} samples labelled 1 and taken for 1")).to_be_visible()
    expect(page.locator(".case")).to_have_count(6)
    slide(page, "Answer only", 100)
    result = dense_run.model.evaluate(digits.test)
    surest = np.argsort(dense_run.model.probabilities(digits.test.inputs).max(axis=1))[150:]
    expect(page.locator(".threshold dd")).to_contain_text([f"{result.sample_scores[surest].mean():.2%}", "150"])
    page.get_by_role("link", name="Follow sample").first.click()
    expect(page.get_by_label("Target")).to_have_value("1")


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
    press(second, "Choose it")
    press(second, "Save")
    expect(second.locator(".saved")).to_contain_text("lab-1")
    assert gn.Run("runs/lab-1").recipe.hidden == (6, 5)


def test_an_earlier_network_can_be_saved(serve, tab, table_run, monkeypatch):
    monkeypatch.setattr("glassnet.lab.views.train.write_report", lambda run: None)
    lab = serve(table_run)
    page = tab(lab.url + "#train")
    page.get_by_label("Hidden layers").fill("8")
    page.get_by_label("Steps", exact=True).fill("120")
    press(page, "Switch between light and dark")
    expect(page.get_by_label("Hidden layers")).to_have_value("8")
    page.get_by_role("button", name="Start").dblclick()
    expect(page.locator(".repeat")).to_contain_text("--hidden 8")
    expect(page.locator("#run option")).to_have_count(2)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("slider", name="Rate").press("Home")
    press(page, "Start")
    expect(page.get_by_text("Not learning")).to_be_visible()
    expect(page.locator(".studio .notice")).not_to_contain_text([re.compile("--|=")])
    page.get_by_label("Run", exact=True).select_option("new network 1")
    press(page, "Save")
    expect(page.locator(".saved")).to_contain_text("lab-1")
    assert gn.Run("runs/lab-1").recipe.optimizer.lr == 0.01


def test_with_no_run_it_trains_at_once_and_survives_diverging_and_closing(serve, tab, people):
    lab = serve(data=people, label="age", task="regression")
    page = tab(lab.url)
    expect(page.get_by_text("Regression on age")).to_be_visible()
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
    expect(page.locator(".said strong")).to_have_text(
        answer if run.model.task.has_classes else quantity(answer, digits=5)
    )
    press(page, "Switch between light and dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 29)")
    for view, last in {"follow": ".panels", "units": ".detail", "stress": ".stressed", "mistakes": ".case"}.items():
        go(page, view)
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
    expect(page.locator(".said strong")).to_have_text(quantity(answer, digits=5))
    for view, last in {"follow": ".panels", "units": ".detail", "mistakes": ".case", "stress": ".stressed"}.items():
        go(page, view)
        expect(page.locator(last).first).to_contain_text("2024-0")
        expect(page.locator("main")).not_to_contain_text("Test ")
        expect(page.get_by_role("alert")).to_have_count(0)


def test_percentages_prices_and_long_names_on_a_phone(serve, tab, visit_every_view, tmp_path):
    rows = [
        f"{17.3 + n % 9:.1f}%,{44_196_000 + 1000 * n},Chronic kidney disease {n % 3} without complications"
        for n in range(60)
    ]
    (tmp_path / "clinic.csv").write_text("\n".join(["fat,price,disease", *rows]))
    run = gn.train(
        tmp_path / "clinic.csv", "relu-100", label="disease", columns={"price": "number"}, hidden=[8], steps=5
    )
    page, row = tab(serve(run).url), run.dataset.test.inputs[0]
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.get_by_label("fat (%)")).to_have_value(f"{100 * row.cells[0, 0]:.1f}")
    expect(page.locator("tbody tr").first).to_contain_text(f"{row.cells[0, 0]:.1%}{row.cells[0, 1]:,.0f}")
    page.get_by_label("fat (%)").fill("15")
    expect(page).to_have_url(re.compile(r"cells=%5B0\.15%2C"))

    def fits(view):
        assert page.evaluate("document.documentElement.scrollWidth") == 390, view
        if view == "mistakes":
            assert len(set(page.locator(".heading.beside").all_inner_texts())) == 3

    assert len(visit_every_view(page, fits)) >= 6
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)


def test_a_reports_figures_fit_a_phone_and_grow_at_a_tap(tab, regression_run):
    page = tab(gn.write_report(regression_run).as_uri())
    page.set_viewport_size({"width": 390, "height": 800})
    drawings = page.locator(".drawing svg:visible")
    labels = page.locator("#curves text:visible")
    assert min(each.bounding_box()["height"] for each in labels.all()) >= 8  # It is laid out again for a phone.
    assert all(each.bounding_box()["width"] <= 390 for each in drawings.all())
    drawings.first.click()
    assert drawings.first.bounding_box()["width"] > 1000
    assert page.evaluate("document.documentElement.scrollWidth") == 390
