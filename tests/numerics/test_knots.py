import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.numerics.splines import place_knots
from tests.support import reference

IN_R = reference("knots")


def values_of(name):
    return np.repeat(IN_R[name]["values"], IN_R[name]["counts"]).astype(float)


@pytest.mark.parametrize("name", IN_R)
def test_knots_on_tied_and_skewed_columns_match_rms(name):
    values = np.random.default_rng(0).permutation(values_of(name))
    for count, knots in IN_R[name]["knots"].items():
        assert place_knots(values, int(count)).tolist() == pytest.approx(knots)


def test_a_model_of_rotterdams_nodes_has_the_knots_of_rms():
    data = pd.DataFrame({"nodes": values_of("rotterdam nodes")})
    data["y"] = np.random.default_rng(0).random(len(data)) < 0.3
    fitted = gf.Model("y ~ rcs(nodes, 5)").fit(data)
    assert "rcs(nodes) has knots at 0, 1, 3, 12." in fitted.specification


def test_where_rms_gives_up_the_distinct_values_are_the_knots():
    assert place_knots(np.repeat([1.0, 2, 3, 4], 50), 4).tolist() == [1, 2, 3, 4]
    assert not place_knots(np.repeat([1.0, 2], 50), 4).size
    assert not place_knots(np.empty(0), 4).size
