import pytest

from glassnet.display import figure, quantity, shortened


@pytest.mark.parametrize(
    ("value", "text"),
    [(441_960.4, "441,960"), (-2.5e12, "-2,500,000,000,000"), (999.96, "1,000"), (0.012345, "0.01235"), (-0.0, "0")],
)
def test_a_figure_has_no_exponent(value, text):
    assert figure(value) == text


def test_a_quantity_has_its_unit():
    assert [quantity(0.173, "%"), quantity(2024), quantity(12_500, "kg")] == ["17.3%", "2024", "12,500 kg"]


def test_shortened_names_stay_different():
    names = [f"Chronic kidney disease {a} with{'x' * 30}{b}out complications" for a in "12" for b in "ab"]
    for some in (names, names[::2], [*names, "short"]):
        short = shortened(some, 22)
        assert len(set(short)) == len(some) and max(map(len, short)) <= 22
    assert " 2 " in shortened(names[::2], 22)[1]
