"""Tables that are searched by a matrix product."""

import numpy as np
import pytest

from quantize import KMeans
from quantize.kmeans import bounds
from quantize.kmeans.bounds import BoundedSearch
from quantize.kmeans.products import WideRows, is_wide
from quantize.kmeans.rows import table_points


def blobs(count=6000, dims=50, k=20):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, k, count)
    assert is_wide(count, dims)
    return 3 * rng.normal(size=(k, dims))[truth] + rng.normal(size=(count, dims)), truth


def with_far_one(rows):
    return np.vstack([rows[:-1], rows[-1] * 1e60])


CHANGES = {
    "plain": lambda rows: rows,
    "single": lambda rows: rows.astype(np.float32),
    "far from 0": lambda rows: rows + 1e9,
    "tiny": lambda rows: rows * 1e-90,
    "huge": lambda rows: rows * 1e90,
    "two far groups": lambda rows: rows + 1e7 * (np.arange(len(rows)) % 2)[:, None],
    "one far": with_far_one,
    "ties": lambda rows: (rows > 0).astype(float),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("k", [1, 37])
def test_the_nearest_centre_is_exact(change, k):
    rng = np.random.default_rng(1)
    rows, centers = change(rng.normal(size=(300, 41))), change(rng.normal(size=(k, 41)))
    positions, centers = rng.permutation(300), centers.astype(float)
    labels, squares = WideRows(rows, positions, np.zeros(41)).nearest(centers)
    table = ((rows[positions, None] - centers) ** 2).sum(axis=2)
    np.testing.assert_allclose(squares, table.min(axis=1), rtol=1e-13)
    is_clear = (table <= squares[:, None] * (1 + 1e-13)).sum(axis=1) == 1
    is_clear |= change is CHANGES["ties"]  # Exact ties go to the first.
    assert np.array_equal(labels[is_clear], table.argmin(axis=1)[is_clear])


def wandering_centers(rows, rng):
    """As a fit's do, they creep, stand, jump, coincide, and come and go."""
    centers = rows[rng.choice(len(rows), 80)].astype(float)
    for step, count in enumerate([64, 64, 64, 80, 80, 70, 64, 64, 80, 1, 80, 80, 80]):
        shares = rng.choice([0, 0, 1e-9, 0.01, 0.1], (80, 1))
        shares[rng.choice(80, step % 3)] = 1
        centers = centers * (1 - shares) + rows[rng.choice(len(rows), 80)] * shares
        centers[step] = centers[step + 20]
        yield centers[:count]


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("room", [0, 300, 2000], ids="room for {} rows".format)
def test_bounds_never_change_the_answer(change, room, monkeypatch):
    monkeypatch.setattr(bounds, "BOUNDS_PER_VALUE", 0)
    monkeypatch.setattr(bounds, "BOUNDS_ALWAYS_ALLOWED", 80 * room)
    rng = np.random.default_rng(2)
    table = change(blobs()[0][:800])
    rows = WideRows(table, rng.permutation(800)[:700], np.zeros(50))
    search = BoundedSearch(rows, float(np.abs(table).max()))
    for centers in wandering_centers(table, rng):
        np.testing.assert_array_equal(search.nearest(centers), rows.nearest(centers))


def test_a_centre_that_draws_level_wins_if_it_is_first():
    centers = np.diag(np.arange(40.0) + 2)
    search = BoundedSearch(WideRows.of_all(np.zeros((1, 40))), 1.0)
    centers[5, 5] = 1
    assert search.nearest(centers)[0] == [5]
    centers[3, 3] = 1
    assert search.nearest(centers)[0] == [3]


def test_a_fit_does_not_redo_every_row(monkeypatch):
    redone, redo = [], BoundedSearch._redo

    def counted(search, places, centers):
        redone.append(len(places) / 6000)
        redo(search, places, centers)

    monkeypatch.setattr(BoundedSearch, "_redo", counted)
    KMeans(60, random_state=0).fit(blobs(k=40)[0])
    assert np.mean(redone) < 0.3


def test_every_cluster_is_found_with_its_exact_mean():
    rows, truth = blobs()
    rows[:3], truth[:3] = rows[:3] / 100 + 40, 20  # Three rows that a plain sample would miss.
    model = KMeans(21, random_state=0).fit(rows)
    assert len(set(zip(truth, model.labels_, strict=True))) == len(set(model.labels_)) == 21
    means = [rows[model.labels_ == label].mean(axis=0) for label in range(21)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)
    assert model.inertia_ == pytest.approx(((rows - np.array(means)[model.labels_]) ** 2).sum())


@pytest.mark.parametrize("init", ["k-means++", "random", "range"])
def test_the_textbook_ends_on_the_means(init):
    rows = blobs()[0]
    model = KMeans(20, init=init, effort=0, tol=0, random_state=0).fit(rows)
    means = [rows[model.labels_ == label].mean(axis=0) for label in range(20)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)


def test_threads_precision_and_layout_change_nothing(monkeypatch):
    rows = blobs(k=60)[0].astype(np.float32)
    results = set()
    for threads, table in [("1", rows), ("3", rows.astype(float)), ("2", np.asfortranarray(rows))]:
        monkeypatch.setenv("QUANTIZE_THREADS", threads)
        model = KMeans(25, random_state=0).fit(table)
        results.add((model.cluster_centers_.tobytes(), model.predict(table).tobytes()))
    assert len(results) == 1


@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_single_precision_is_checked_too(value):
    rows = blobs()[0].astype(np.float32)
    rows[7, 3] = value
    with pytest.raises(ValueError, match=r"X\[7, 3\]"):
        KMeans(3).fit(rows)


def test_a_sample_stands_for_all_the_weight():
    points = table_points(blobs()[0], np.ones(6000))[0]
    sample = points.coarsened(600)
    assert sample.count == 600
    assert sample.weights.sum() == pytest.approx(6000, rel=0.02)


def test_one_heavy_row_leaves_enough_to_seed_from():
    rows, _ = blobs()
    model = KMeans(20, random_state=0).fit(with_far_one(rows), sample_weight=[1] * 5999 + [1e12])
    assert len(set(model.labels_)) == 20
    assert model.inertia_ < 2 * rows.size
