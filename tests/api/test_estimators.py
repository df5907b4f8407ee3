import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

import gapfit as gf
from gapfit.models.strategies import STRATEGIES

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")
IMPUTERS = [
    gf.Imputer(name) for name in ("regression", "mean", "indicator", "em", "multiple", "stacked")
]
CLASSIFIERS = [
    gf.RiskClassifier(name, learner=DecisionTreeClassifier() if name == "native" else None)
    for name in STRATEGIES
]


@pytest.mark.parametrize("estimator", IMPUTERS + CLASSIFIERS, ids=repr)
def test_check_estimator(estimator):
    estimator_checks.check_estimator(estimator, on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency("estimator", estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_output_containers_and_names(check):
    check("Imputer", gf.Imputer())


def test_indicators_match_scikit_learns_and_come_from_the_training_rows(five):
    x = five.drop(columns="y")
    ours = gf.Imputer("indicator").set_output(transform="pandas").fit(x[:500]).transform(x[500:])
    assert ours.to_numpy() == pytest.approx(
        SimpleImputer(add_indicator=True).fit(x[:500]).transform(x[500:])
    )
    assert ours.columns.tolist() == [*x, "X1_missing", "X2_missing", "X3_missing"]
    assert ours.index.equals(x.index[500:])


def test_a_pipeline_with_categories_can_be_searched(pbc):
    x = pbc[["age", "ascites", "chol"]]
    encode = make_column_transformer((OneHotEncoder(), ["ascites"]), remainder=StandardScaler())
    pipeline = make_pipeline(gf.Imputer(), encode, LogisticRegression())
    grid = {"imputer__missing": ["mean", "regression", gf.MultipleImputation(3)]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=3, error_score="raise").fit(
        x, pbc.dead_4y
    )
    assert search.best_score_ > 0.65
    alone = (
        gf.Imputer("mean").fit(x).transform(pd.DataFrame([[50, np.nan, np.nan]], columns=x.columns))
    )
    assert alone.iloc[0].tolist() == [50, "no", pytest.approx(x.chol.mean())]


def test_the_classifier_gives_the_models_risks_and_can_be_searched(pbc):
    x, y = pbc[["age", "ascites", "chol"]], pbc.dead_4y.map({0: "alive", 1: "dead"})
    classifier = gf.RiskClassifier(terms="age + ascites + log(chol)")
    expected = gf.Model("dead_4y ~ age + ascites + log(chol)").fit(pbc).predict(pbc)
    assert classifier.fit(x, y).predict_proba(x)[:, 1].tolist() == expected.tolist()
    grid = {"missing": ["mean", "pattern", "em"], "learner": [None, gf.Logistic("ridge")]}
    assert (
        GridSearchCV(classifier, grid, scoring="roc_auc", cv=3, error_score="raise")
        .fit(x, y)
        .best_score_
        > 0.65
    )
