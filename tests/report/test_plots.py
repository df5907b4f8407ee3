import numpy as np
import pytest

import gapfit as gf

NAME = r"$\cost <b>"


@pytest.fixture(scope="module")
def data():
    return gf.example("pbc")[["age", "ascites", "chol"]].rename(columns={"chol": NAME})


@pytest.fixture(scope="module")
def imputations(data):
    return gf.impute(data, 3, 4)


def test_the_trace_ends_at_the_imputed_values(data, imputations):
    means = imputations.plot_trace(NAME).axes[0]
    expected = [frame[NAME][data[NAME].isna()].mean() for frame in imputations]
    assert [line.get_ydata()[-1] for line in means.lines] == pytest.approx(expected)


def test_densities_have_unit_area(imputations):
    (axes,) = imputations.plot_density().axes
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in axes.lines]
    assert areas == pytest.approx([1] * 4, abs=0.02)


def test_a_shift_shows_in_the_qq_plot(data):
    plain, moved = (
        gf.impute(data, 2, delta={NAME: by}).plot_qq().axes[0].lines[0] for by in (0, 50)
    )
    assert moved.get_ydata() == pytest.approx(plain.get_ydata() + 50)


def test_bars_show_the_observed_shares(data, imputations):
    widths = [bar.get_width() for bar in imputations.plot_categories().axes[0].patches]
    assert widths == pytest.approx(data.ascites.value_counts(normalize=True))
    with pytest.raises(gf.SettingError, match="categorical columns"):
        imputations.plot_categories(NAME)


def test_every_plot_saves_with_odd_names_as_text(data, imputations, tmp_path):
    description = gf.describe(data)
    assert [
        bar.get_width() for bar in description.plot().axes[1].patches
    ] == description.patterns.index.tolist()
    for figure in (description.plot(), imputations.plot_trace(), imputations.plot_qq()):
        for ending in ("svg", "pdf"):
            figure.savefig(tmp_path / f"plot.{ending}")
        assert figure._repr_png_().startswith(b"\x89PNG")
    assert NAME not in description._repr_html_()
