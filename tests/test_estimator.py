import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ROOT, squared_distances
from scipy.spatial.distance import cdist
from sklearn import cluster, datasets, metrics
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from quantize import KMeans, QuantizeError, elbow, silhouette
from quantize.kmeans.metrics import adjusted_rand_index


def blobs(count=300, dims=2, k=3, spread=1.0):
    return datasets.make_blobs(count, dims, centers=k, cluster_std=spread, random_state=1)[0]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks():
    results = estimator_checks.check_estimator(KMeans(n_clusters=2), on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    estimator_checks.check_clustering("KMeans", KMeans())
    estimator_checks.check_clusterer_compute_labels_predict("KMeans", KMeans())


def test_pipeline_search_frames_and_pickles():
    frame = pandas.DataFrame(blobs(), columns=["a", "b"])
    search = GridSearchCV(
        make_pipeline(StandardScaler(), KMeans(random_state=0)), {"kmeans__n_clusters": [2, 3]}
    )
    assert search.fit(frame).best_params_ == {"kmeans__n_clusters": 3}
    model = pickle.loads(pickle.dumps(clone(KMeans(3, random_state=0)).fit(frame)))
    assert (model.predict(frame) == model.labels_).all()
    assert np.allclose(model.transform(frame), cdist(frame, model.cluster_centers_))
    assert model.score(frame) == pytest.approx(-model.inertia_)
    with pytest.raises(QuantizeError, match="feature names"):
        model.predict(frame[["b", "a"]])


def test_a_model_pickled_by_0_1_0_opens_whole():
    model = pickle.loads((ROOT / "tests" / "data" / "kmeans_0.1.0.pickle").read_bytes())
    assert repr(model) == "KMeans(n_clusters=2, n_init=2, random_state=0)"
    assert model.cluster_centers_.tolist() == [[1.5, 1.5], [4, 1.5]]
    assert (model.labels_.tolist(), model.inertia_, model.n_iter_) == ([0, 0, 1, 0, 0, 1], 2.5, 5)
    assert (model.history_[0].centers.tolist(), model.history_[0].error) == ([[2, 2], [4, 2]], 5)
    frame = pandas.DataFrame({"x": [1, 2, 4, 1, 2, 4], "y": [2, 2, 2, 1, 1, 1]})
    assert (model.predict(frame) == model.labels_).all()
    assert model.transform(frame)[2, 1] == 0.5
    assert clone(model).fit(frame).inertia_ == 2.5


def test_scikit_learn_is_not_imported():
    code = "import sys, quantize; quantize.KMeans(1).fit([[1]]); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@given(
    st.integers(0, 999),
    st.integers(1, 40),
    st.integers(2, 12),
    st.sampled_from([0, 1e-4, 1e-2]),
    st.booleans(),
)
def test_effort_zero_ends_where_scikit_learn_does(seed, dims, k, tol, weighted):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(300, dims))
    weights = rng.uniform(0.5, 2, 300) if weighted else None
    ours = KMeans(k, rows[:k], tol=tol, effort=0).fit(rows, sample_weight=weights)
    theirs = cluster.KMeans(k, init=rows[:k], tol=tol).fit(rows, sample_weight=weights)
    assert np.allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert (ours.labels_ == theirs.labels_).all()
    assert (ours.inertia_, ours.n_iter_) == (pytest.approx(theirs.inertia_), theirs.n_iter_)


def test_history_records_each_iteration():
    rows = blobs()
    history = KMeans(3, rows[:3], effort=0).fit(rows).history_
    assert np.allclose(history[0].centers, rows[:3])
    for centers, error in history:
        assert error == pytest.approx(squared_distances(rows, centers).min(axis=1).sum())


@given(
    st.integers(0, 999),
    st.integers(1, 7),
    st.integers(1, 30),
    st.sampled_from(["k-means++", "random", "range"]),
    st.sampled_from([0, 1, 4]),
)
def test_labels_are_nearest_all_used_and_in_order(seed, dims, k, init, effort):
    rows = np.random.default_rng(seed).integers(0, 60, (200, dims)) ** 2
    model = KMeans(k, init, random_state=seed, effort=effort).fit(rows)
    distances = squared_distances(rows, model.cluster_centers_)
    assert np.allclose(distances[np.arange(200), model.labels_], distances.min(axis=1))
    assert len(set(model.labels_)) == k
    assert model.cluster_centers_.tolist() == sorted(model.cluster_centers_.tolist())


@pytest.mark.parametrize("effort", [0, 4])
def test_a_weight_of_n_equals_n_copies_in_any_order(effort):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(200, 3)), rng.integers(0, 4, 200)
    weighted = KMeans(7, random_state=0, effort=effort).fit(rows, sample_weight=weights)
    copied = KMeans(7, random_state=0, effort=effort).fit(rng.permutation(rows.repeat(weights, 0)))
    assert (weighted.cluster_centers_ == copied.cluster_centers_).all()


@pytest.mark.parametrize("dims", [2, 20])
@pytest.mark.parametrize("effort", [0, 4])
def test_offset_and_scale_do_not_matter(dims, effort):
    rows = blobs(3000, dims, 12)
    labels = [
        KMeans(12, random_state=0, effort=effort).fit_predict(x)
        for x in (rows, rows + 1e9, rows * 1e-9)
    ]
    assert (labels == labels[0]).all()


def test_one_far_row_does_not_blur_the_rest():
    rows = blobs(3000, 2, 3, 0.3)
    labels = KMeans(4, random_state=0).fit_predict(np.vstack([rows, [1e15, 1e15]]))
    assert (labels[:-1] == KMeans(3, random_state=0).fit_predict(rows)).all()


@pytest.mark.parametrize("columns", [slice(1), slice(None)], ids=["one column", "whole rows"])
@pytest.mark.parametrize("count", [3, 49, 600])
@pytest.mark.parametrize("fill", [1e20, 1e30, 9.96921e36])
def test_a_fill_value_does_not_swamp_the_error(fill, count, columns):
    def inertia(value):
        rows = blobs(3000, 3, 5, 0.3)
        rows[:count, columns] = value
        return KMeans(10, random_state=0).fit(rows).inertia_

    assert inertia(fill) == pytest.approx(inertia(1e6), rel=0.05)


def test_threads_do_not_matter(monkeypatch):
    rows, found = blobs(40_000, 24, 30, 9), set()
    for threads in "123":
        monkeypatch.setenv("QUANTIZE_THREADS", threads)
        model = KMeans(30, random_state=0, effort=2).fit(rows)
        found.add((model.cluster_centers_.tobytes(), model.labels_.tobytes()))
    assert len(found) == 1


def test_every_cluster_of_a_grid_is_found():
    true = np.indices((10, 10)).reshape(2, -1).T * 6.0
    rows = true.repeat(60, axis=0) + np.random.default_rng(0).normal(size=(6000, 2))
    for seed in range(10):
        centers = KMeans(100, random_state=seed).fit(rows).cluster_centers_
        assert squared_distances(true, centers).min(axis=1).max() < 1


def test_empty_clusters_are_refilled():
    model = KMeans(3, np.full((3, 2), 1e6), effort=0).fit(blobs())
    assert np.bincount(model.labels_).min() > 0


def test_too_few_distinct_rows():
    with pytest.warns(UserWarning, match="only 9 rows are distinct"):
        model = KMeans(10).fit(np.arange(17)[:, None] % 9)
    assert model.cluster_centers_[:, 0].tolist() == list(range(9))


def test_functions_for_init_and_distance():
    rows = blobs(spread=4)
    model = KMeans(
        3,
        lambda x, k, random_state: x[:k],
        effort=0,
        distance=lambda a, b: cdist(a, b, "cityblock"),
        tol=0,
    ).fit(rows)
    assert (model.labels_ == cdist(rows, model.cluster_centers_, "cityblock").argmin(axis=1)).all()
    assert np.allclose(
        model.cluster_centers_, [rows[model.labels_ == c].mean(axis=0) for c in range(3)]
    )
    assert (model.labels_ != cdist(rows, model.cluster_centers_).argmin(axis=1)).any()


@pytest.mark.parametrize(
    "model",
    [
        KMeans(0),
        KMeans(301),
        KMeans(init="pca"),
        KMeans(2, np.zeros((3, 2))),
        KMeans(effort=10),
        KMeans(tol=-1),
        KMeans(distance=cdist),
        KMeans(effort=0, distance=lambda a, b: 1.0),
        KMeans(random_state="x"),
    ],
)
def test_bad_parameters(model):
    with pytest.raises(QuantizeError):
        model.fit(blobs())


@pytest.mark.parametrize(
    "rows", [[[1, np.nan]], [[1e200]], [["a"]], [1, 2], [[0], [1e-200]], [[1, 2], [3]]]
)
def test_bad_tables(rows):
    with pytest.raises(QuantizeError):
        KMeans(1).fit(rows)


def test_measures_match_scikit_learns():
    rows, labels = blobs(700), np.random.default_rng(0).integers(0, 4, 700)
    labels[0] = 9
    found = KMeans(3, random_state=0).fit_predict(rows)
    for each in (labels, found):
        assert silhouette(rows + 1e6, each) == pytest.approx(
            metrics.silhouette_score(rows, each), abs=1e-6
        )
    assert adjusted_rand_index(labels, found) == pytest.approx(
        metrics.adjusted_rand_score(labels, found)
    )
    assert elbow(range(1, 7), [100, 55, 10, 9, 8, 7]) == 3


def test_memory_is_far_below_rows_by_k_and_rows_squared():
    rows = blobs(60_000, 2, 5)
    tracemalloc.start()
    silhouette(rows, KMeans(400, effort=1).fit_predict(rows), sample_size=6000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000 * 400 * 8 / 4


@pytest.mark.parametrize("seed", range(20))
def test_given_centres_keep_their_order(seed):
    centers = np.array([(8.0, 6), (6, 8), (6, 6), (8, 8)])
    rows = centers.repeat(100, axis=0) + np.random.default_rng(seed).normal(size=(400, 2)) * 0.9
    found = KMeans(4, init=centers, random_state=seed).fit(rows).cluster_centers_
    assert cdist(found, centers).argmin(axis=1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("effort", [0, 4])
def test_n_iter_is_bounded_by_max_iter(effort):
    rows = blobs(3000, 8, 3, 5)  # Too hard for even the search to converge in so few.
    assert [
        KMeans(20, max_iter=n, effort=effort, random_state=0, tol=0).fit(rows).n_iter_
        for n in (1, 2)
    ] == [1, 2]


def test_the_error_of_an_unfitted_model_pickles():
    with pytest.raises(NotFittedError) as caught:
        KMeans().predict([[1]])
    again = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(again, NotFittedError)
    assert (isinstance(again, QuantizeError), str(again)) == (True, "this KMeans is not fitted yet")
