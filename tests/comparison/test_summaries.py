"""A number that sums up a result is judged by what it was made from, and by the program's own test of it."""

from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("summaries.cu")


@pytest.mark.parametrize("statistic", ["means", "levels"])
def test_a_statistic_of_the_inputs_printed_beside_that_of_the_outputs_is_no_fault(samebits, statistic):
    result = samebits("why", PROGRAM, statistic)
    assert (result.status, "logic" in result.causes) == (0, False), result.stderr


@pytest.mark.parametrize("slip", ["operator", "operand"])
def test_a_printed_dot_product_with_a_slip_in_its_first_operation_is_a_fault(samebits, slip):
    result = samebits("why", PROGRAM, slip)
    assert (result.status, result.causes[:1]) == (1, ["logic"]), result.stderr


def test_an_untested_gap_below_the_last_place_of_most_elements_is_no_fault(samebits):
    result = samebits("why", PROGRAM, "fractions")
    assert (result.status, result.report["cpu_result"]["verdict"]) == (0, "another-method"), result.stderr


@pytest.mark.parametrize("norm", ["l1", "l2", "largest"])
def test_the_programs_test_of_a_norm_decides(samebits, norm):
    lenient, strict = (samebits("why", PROGRAM, norm, tolerance) for tolerance in ("1e-2", "1e-6"))
    assert (lenient.status, lenient.report["cpu_result"]["verdict"]) == (0, "accepted"), lenient.stderr
    assert strict.report["cpu_result"]["verdict"] == "logic", strict.stderr
