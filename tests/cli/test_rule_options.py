import gapfit as gf
from gapfit.cli.options import Modelling, conditions


def test_a_condition_may_have_a_value_elsewhere_or_be_overruled():
    given = ("a=smoker == 'yes' else 0", "b=", "c=job != 'or else none'", "d=x > 1 else 'no'")
    assert conditions(given) == {
        "a": gf.OnlyIf("smoker == 'yes'", otherwise="0"),
        "b": None,
        "c": gf.OnlyIf("job != 'or else none'"),
        "d": gf.OnlyIf("x > 1", otherwise="no"),
    }


def test_the_options_reach_the_model():
    options = Modelling(
        only_if=("chol=age > 40 else 200",),
        derive=("ratio=trig / chol",),
        bounds=("trig=50:",),
        indicators=True,
        no_compatible=True,
    )
    data = gf.example("pbc")
    model = options.model("dead_4y ~ age + ratio", "multiple", data)
    assert model.missing == gf.MultipleImputation(
        derived={"ratio": "trig / chol"},
        bounds={"trig": (50, None)},
        indicators=True,
        compatible=False,
    )
    assert "elsewhere counts as 200." in model.fit(data).specification[-1]
    assert options.suited_to("mean").model("dead_4y ~ chol", "mean", data).only_if == model.only_if
