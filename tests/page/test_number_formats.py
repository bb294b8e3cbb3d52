import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.document.numbers import Numbers, latex, percent
from reportgen.document.words import amount

NUMBERS = Numbers()


def read(text):
    return float(latex(text).replace(r" \times 10^{", "e").rstrip("}"))


@pytest.mark.parametrize(
    ("p", "text"),
    [(0, "<0.001"), (0.184, "0.184"), (0.04996, "0.04996"), (0.0502, "0.0502"), (0.05, "0.050"), (1, ">0.999")],
)
def test_p_values(p, text):
    assert NUMBERS.p(p) == text


@given(st.floats(-1e-3, 1e-3).filter(lambda gap: abs(gap) > 1e-9), st.sampled_from([0.05, 0.01]))
def test_a_p_value_stays_on_its_side(gap, cut):
    assert (float(Numbers(0.99).p(cut + gap)) - cut) * gap > 0


@given(st.floats(-0.02, 0.02).filter(lambda gap: abs(gap) > 1e-9), st.integers(2, 5))
def test_a_ratio_stays_on_its_side_of_one(gap, digits):
    assert (read(Numbers(digits=digits).ratio(1 + gap)) - 1) * gap > 0


@given(st.floats(-30, 30), st.sampled_from([-1, 1]))
def test_an_estimate_keeps_three_digits(power, sign):
    assert read(NUMBERS.estimate(sign * 10**power)) == pytest.approx(sign * 10**power, rel=0.006)


def test_journal_forms():
    assert NUMBERS.ratio_interval(2.3301, 1.0612, 5.2899) == "2.33 (1.06 to 5.29)"
    assert NUMBERS.ratio_interval(1.00742, 1.0042, 1.0107) == "1.007 (1.004 to 1.011)"
    assert NUMBERS.ratio_interval(1.00002, 0.99999, 1.00005) == "1.00002 (0.99999 to 1.00005)"
    assert NUMBERS.estimate(2.7051796695e-09) == "2.71×10⁻⁹"
    assert (percent(0.00004), percent(0.9999)) == ("0.004%", "99.99%")


@pytest.mark.parametrize(
    ("unit", "ten"),
    [("percentage point", "10 percentage points"), ("square foot", "10 square feet"), ("kg gained", "10 kg gained")],
)
def test_a_unit_of_two_words_has_its_plural(unit, ten):
    assert amount(10, unit) == ten


@pytest.mark.parametrize(
    ("unit", "two"), [("pregnancy", "2 pregnancies"), ("child", "2 children"), ("inch", "2 inches"), ("mmHg", "2 mmHg")]
)
def test_a_unit_takes_its_english_plural(unit, two):
    assert amount(2, unit) == two
