from bot.runner.protocol import MAX_RESULT_BYTES, deliverable
from classifiers.symptom.symptom import QuotedValue, Symptom
from tests.support.runners import RESULT


def with_quote(text):
    return RESULT.but(symptom=Symptom(mentions=(QuotedValue(role="shown", text=text),)))


def test_only_a_symptom_that_is_too_large_is_left_out_of_a_result():
    assert deliverable(with_quote("1.0")) == with_quote("1.0")
    assert deliverable(with_quote("1" * MAX_RESULT_BYTES)) == RESULT
