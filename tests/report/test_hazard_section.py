"""The check of proportional hazards, in a validation's output and report."""

import gapfit as gf


def test_a_validation_shows_the_check(tmp_path):
    model = gf.Model("Surv(days, died) ~ age + log(protime) + strata(sex)", horizon=1461)
    result = gf.validate(model, gf.example("pbc").dropna(subset="protime"), method="none")
    p = result.fitted.check_hazards().p
    assert f"p = {p['(overall)']:.2g} overall; least for log(protime)" in repr(result)
    assert result.to_dict()["proportional_hazards"]["age"]["p"] == p["age"]
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Grambsch PM" in page
    assert "in periods with about as many events" in page
