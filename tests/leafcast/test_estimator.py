import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from leafcast import GaussianModelTree, InputError
from tests import samples

NO_POSITIONS = "its first two columns are no latitudes and longitudes"
DO_NOT_APPLY = {
    "check_fit_idempotent": NO_POSITIONS,
    "check_fit_check_is_fitted": NO_POSITIONS,
    "check_n_features_in": NO_POSITIONS,
}


@parametrize_with_checks([GaussianModelTree()], expected_failed_checks=lambda _: DO_NOT_APPLY)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_arrays_and_tables_give_the_command_lines_model():
    sites = samples.city_sites()
    expected = samples.model("positions").predict(sites)["mean"]
    array = sites[["lat", "lon"]].to_numpy()
    np.testing.assert_array_equal(
        GaussianModelTree().fit(array, sites["value"]).predict(array), expected
    )
    np.testing.assert_array_equal(
        GaussianModelTree().fit(sites).predict(sites[["lon", "lat"]]), expected
    )


def test_it_works_in_cross_validation_with_covariates():
    sites = samples.city_sites()[:250]
    estimator = GaussianModelTree(covariates=["road_class", "lanes"])
    assert (
        cross_val_score(estimator, sites.drop(columns="value"), sites["value"], cv=KFold(2)).min()
        > 0.7
    )


def test_answers_keep_the_index_and_survive_a_file(tmp_path):
    counts = samples.history()
    fitted = GaussianModelTree(experts=2).fit(counts)
    fitted.save(tmp_path / "model")
    asked = counts.sample(9, random_state=0)
    answers = GaussianModelTree.load(tmp_path / "model").predict_interval(asked)
    assert answers.index.equals(asked.index)
    pd.testing.assert_frame_equal(answers, fitted.predict_interval(asked))


def test_retraining_keeps_the_cells_and_follows_the_counts():
    sites = samples.city_sites()
    first = GaussianModelTree(experts=3).fit(sites)
    before = first.predict_interval(sites)
    after = first.retrained(sites.assign(value=2 * sites["value"])).predict_interval(sites)
    assert after["leaf"].equals(before["leaf"])
    np.testing.assert_allclose(after["mean"], 2 * before["mean"], rtol=0.1)
    pd.testing.assert_frame_equal(first.predict_interval(sites), before)


def test_bad_rows_are_named():
    with pytest.raises(InputError, match="row 2"):
        GaussianModelTree().fit([[50, 8], [200, 8]], [1, 2])
