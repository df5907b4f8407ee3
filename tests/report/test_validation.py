import json

import gapfit as gf


def test_text_holds_the_scores_and_the_notices(five):
    result = gf.validate(gf.Model("y ~ ."), five, resamples=5)
    row = next(line.split() for line in repr(result).splitlines() if line.startswith("Slope"))
    assert row == ["Slope", *(f"{v:.4f}" for v in result.summary().loc["Slope"][:6]), "5"]
    assert str(result).endswith("- Continuous: 'X1', 'X2', 'X3', 'X4', 'X5'.")


def test_users_text_stays_text(five):
    name = "<script>alert(1)</script>\x1b[31m"
    data = five.assign(**{name: five.X4 > 0})
    model = gf.Model(f"y ~ X1 + `{name}`")
    result = gf.validate(model, data, method="none", scores={name: lambda y, risk: 1})
    assert "<script>" not in result._repr_html_()
    assert result._repr_html_().count("&lt;script&gt;") == 3
    assert "\x1b" not in str(result)


def test_the_dict_is_strict_json(five):
    result = gf.validate(gf.Model("y ~ ."), five, method="none")
    scores = json.loads(json.dumps(result.to_dict(), allow_nan=False))["scores"]
    apparent = result.summary().loc["C", "apparent"]
    nothing = dict.fromkeys(["optimism", "corrected", "lower", "upper", "mc_error"])
    assert scores["C"] == {"apparent": apparent, **nothing, "n": 0}
