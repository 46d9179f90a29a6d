"""The Playground, at the server and in a browser."""

import base64
import re
import shlex

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.cli import app
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.lab.views import playground

expect = pytest.importorskip("playwright.sync_api").expect


def reached(session, **query):
    while (found := playground.frame(session, Query(query)))["step"] < query.get("step", 0) and not found["fault"]:
        pass
    return found


def weights(found):
    return np.concatenate([layer[kind]["values"] for layer in found["layers"] for kind in "Wb"])


@pytest.mark.parametrize(
    "form",
    [
        {"data": "spirals", "classes": 3, "features": "x2+x1x2", "penalty": "l1", "strength": 0.1},
        {"data": "blank", "added": "10100f0f0110f01", "penalty": "l2", "strength": 0.1},
    ],
)
def test_the_command_repeats_the_weights_bit_for_bit(form, tmp_path):
    found = reached(LabSession(), **form, hidden=[3], events="7_lr_0_0.1", step=30)
    done = CliRunner().invoke(app, [*shlex.split(found["command"])[1:], "--no-report", "--out", str(tmp_path / "run")])
    assert done.exit_code == 0, done.output
    assert_array_equal(
        np.concatenate([each.ravel() for each in gn.load(tmp_path / "run").parameters.values()]), weights(found)
    )


def test_a_state_is_the_same_by_whichever_way_it_is_reached():
    session, form, edit = LabSession(), {"hidden": [3]}, "10_W1_4_-2.5"
    reached(session, **form, step=10)
    edited = reached(session, **form, events=edit, step=10)
    assert edited["layers"][0]["W"]["values"][4] == -2.5 and edited["command"] is None
    for query in ({"events": edit, "step": 40}, {"step": 40}, {"events": f"{edit}*20_lr_0_1", "step": 45}, {"step": 5}):
        assert_array_equal(weights(reached(session, **form, **query)), weights(reached(LabSession(), **form, **query)))


def test_a_line_that_is_set_by_hand_is_drawn_the_right_way_up():
    events = "*".join(f"0_W1_{place}_{value}" for place, value in enumerate([0, 0, 0, 5]))  # Class 1 where x2 is high.
    found = reached(LabSession(), data="xor", hidden=[], events=events)
    classes = np.frombuffer(base64.b64decode(found["boundary"]["classes"]), np.uint8).reshape(128, 128)
    assert classes[:55].all() and not classes[-55:].any()
    x, y, labels = (found["points"][key] for key in ("x", "y", "labels"))
    assert np.mean(((x < 0.5) == (y < 0.5)) == labels) > 0.95  # Class 1 is at the top left and the bottom right.


def test_a_training_that_diverges_keeps_its_last_sound_weights():
    found = reached(LabSession(), data="slope", hidden=[], lr=100, step=50)
    assert "Lower the rate" in found["fault"] and found["step"] < 50
    assert_allclose(weights(found), weights(reached(LabSession(), data="slope", hidden=[], lr=100, step=found["step"])))


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"data": "mnist"}, "Unknown data"),
        ({"hidden": [13]}, "from 1 to 12"),
        ({"events": "0_W1"}, "incomplete"),
        ({"events": "0_W1_99_1"}, "lacks"),
    ],
)
def test_a_wrong_address_is_named(query, said):
    with pytest.raises(gn.InputError, match=said):
        reached(LabSession(), **query)


def test_from_clicked_points_to_follow_the_numbers_and_back(serve, tab):
    page = tab(f"{serve(data='xor').url}#playground?data=blank&hidden=2&test=0&hide=rate")

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    expect(page.locator(".yard .notice")).to_contain_text("add points")
    expect(page.get_by_role("slider", name="Rate")).to_have_count(0)
    page.locator(".square").click(position={"x": 60, "y": 60})
    press("Add points of class 1")
    page.locator(".square").click(position={"x": 250, "y": 250})
    press("Add a unit in layer 1")
    expect(page.locator(".diagram g")).to_have_count(2 * 3 + 3 * 2)
    press("Play")
    expect(page).to_have_url(re.compile(r"step=\d"))
    press("One batch")
    expect(page.locator(".net pre")).to_contain_text("glassnet train blank:test=0,added=")
    press("Unit 0 of layer 1")
    page.get_by_label("From x₂").fill("7.25")
    page.keyboard.press("Enter")
    expect(page.locator(".net")).to_contain_text("No command repeats")
    expect(page).to_have_url(re.compile("W1_3_7.25"))
    scores = page.locator(".outcome dl").text_content()
    page.reload()
    expect(page.locator(".outcome dl")).to_have_text(scores)
    press("Follow its numbers →")
    expect(page).to_have_url(re.compile(r"#follow\?run=blank\+at\+step"))
    page.get_by_role("button", name="Dense").first.click()
    page.locator("main.follow .tile").last.click(position={"x": 5, "y": 5})
    expect(page.locator("main.follow")).to_contain_text("7.25")
    page.locator("nav a[data-key='playground']").click()
    expect(page.locator(".outcome dl")).to_have_text(scores)


def test_the_other_views_get_the_very_network():
    session, query = LabSession(), {"hidden": [3], "step": 20}
    found = reached(session, **query)
    context = session.context(Query({"run": playground.follow(session, Query(query))["id"]}))
    before = weights(found)
    reached(session, hidden=[3], step=30)
    assert_array_equal(np.concatenate([each.ravel() for each in context.model.parameters.values()]), before)
