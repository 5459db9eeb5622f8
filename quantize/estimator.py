"""k-means for any table, by scikit-learn's conventions and without needing it."""

import inspect
import sys
import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np

from quantize.errors import OptionError, QuantizeError, check_choice, check_integer, check_number
from quantize.kmeans.metrics import silhouettes
from quantize.kmeans.parameters import KMeansParameters
from quantize.kmeans.products import WideRows, is_wide
from quantize.kmeans.rows import LARGEST_VALUE, Distance, assign, cluster_rows, measured
from quantize.support.arrays import Array
from quantize.support.threads import in_parallel, spans

VALUES_CHECKED_AT_ONCE = 1 << 18  # They are still in the cache for the second pass.


class _WrongTypeError(QuantizeError, TypeError):
    """scikit-learn expects a TypeError for cells that are no numbers."""


class NotFittedError(QuantizeError, AttributeError):
    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted, self.args


def _not_fitted(message: str) -> NotFittedError:
    """Also scikit-learn's own error, if that is loaded: only then can a caller expect it."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    kind = type("NotFittedError", (NotFittedError, theirs), {}) if theirs else NotFittedError
    error: NotFittedError = kind(message)
    return error


def as_rows(table: Any, name: str = "X", may_be_single: bool = False) -> Array:
    """A checked (rows, columns) float64 array. The messages hold what scikit-learn looks for.

    Wide float32 rows that `may_be_single` stay so, since they are measured in float64 anyway.
    """
    if hasattr(table, "toarray"):
        raise _WrongTypeError(f"{name} is sparse, which is not supported; use {name}.toarray()")
    try:
        values = np.asarray(table)
        if values.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        is_single = values.ndim == 2 and values.dtype == np.float32
        stays = may_be_single and is_single and is_wide(*values.shape)
        rows = np.asarray(values, np.float32 if stays else np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise _WrongTypeError(f"{name} must be a table of numbers: {error}") from error
    if rows.ndim != 2:
        raise QuantizeError(
            f"{name} must have rows and columns, not the shape {rows.shape}. "
            "Reshape your data: reshape(-1, 1) makes one column"
        )
    if not rows.size:
        missing = "feature(s)" if len(rows) else "sample(s)"
        raise QuantizeError(
            f"{name} has 0 {missing} (shape={rows.shape}) while a minimum of 1 is required."
        )
    largest = np.float64(LARGEST_VALUE)

    def is_in_range(span: slice) -> bool:
        if rows.dtype == np.float32:  # None is too large, and one pass is quicker than two.
            return bool(np.isfinite(rows[span]).all())
        return bool(rows[span].min() >= -largest and rows[span].max() <= largest)

    parts = spans(len(rows), VALUES_CHECKED_AT_ONCE // rows.shape[1])
    if np.ma.is_masked(table) or not all(in_parallel(is_in_range, parts)):
        row, column = np.argwhere(~(np.abs(rows) <= largest) | np.ma.getmask(table))[0]
        raise QuantizeError(
            f"{name}[{row}, {column}] is masked, NaN, infinity or beyond {LARGEST_VALUE}"
        )
    return rows


def _as_weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is None or np.ndim(np.asarray(sample_weight)) == 0:
        sample_weight = np.full(count, 1.0 if sample_weight is None else sample_weight)
    if np.asarray(sample_weight).shape != (count,):
        raise QuantizeError(f"sample_weight must hold one number for each of the {count} rows")
    weights = as_rows(np.asarray(sample_weight)[:, None], "sample_weight")[:, 0]
    if weights.min() < 0 or not weights.any():
        raise QuantizeError("sample_weight must not be negative, and not all weights may be zero")
    return weights


def _column_names(table: Any) -> "Array | None":
    names = list(getattr(table, "columns", ()))
    return np.array(names, object) if names and all(isinstance(n, str) for n in names) else None


def _as_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        check_integer("random_state", random_state, 0)
        return int(random_state)
    source = np.random if random_state is None else random_state
    if not hasattr(source, "bytes"):
        raise OptionError(f"random_state must be None, a number or a generator, not {source!r}")
    return int.from_bytes(source.bytes(4))


class KMeans:
    """k-means++ with a local search that finds the clusters which restarts miss.

    Args:
        n_clusters: k. Fewer centres come back, with a warning, if there are fewer distinct rows.
        init: "k-means++", "random" (k of the rows), "range" (uniform in the bounding box), an array
            of centres, or a function `(X, n_clusters, random_state)` that returns one.
        n_init: runs from new starts; the best wins.
        max_iter: the most iterations in one run of Lloyd's algorithm.
        tol: stop once the centres' squared shift is below this share of the mean variance.
        random_state: a number, a NumPy generator, or None for NumPy's global one.
        effort: 0 is the textbook algorithm, 1 the quickest, 9 the hardest search.
        distance: at effort 0, a function `(rows, centers)` that gives a (rows, centres) table for
            the assignment step. Centres are still means, and errors still squared Euclidean.
        verbose, copy_x, algorithm: scikit-learn's, which change nothing here. It never prints or
            writes to X, and "elkan" would give the clusters that "lloyd" does.

    Attributes:
        cluster_centers_: (k, columns), sorted by their coordinates unless `init` was an array.
        labels_: each row's nearest centre.
        inertia_: the weighted sum of squared distances to those centres.
        history_: a `(centers, error)` for each iteration, and for each gain of the search.
        seeds_: the starting centres, in the order that they were drawn.
        n_iter_: the iterations of Lloyd's algorithm on the final centres; at most `max_iter`.
    """

    # On the class too, since pickles of earlier releases lack them.
    verbose, copy_x, algorithm = 0, True, "lloyd"

    def __init__(
        self,
        n_clusters: int = 8,
        init: "str | Array | Callable[..., Array]" = "k-means++",
        n_init: int | str = 1,
        max_iter: int = KMeansParameters.max_iter,
        tol: float = 1e-4,
        random_state: Any = None,
        effort: int = KMeansParameters.effort,
        distance: Distance | None = None,
        *,
        verbose: int = verbose,
        copy_x: bool = copy_x,
        algorithm: str = algorithm,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.effort = effort
        self.distance = distance
        self.verbose = verbose
        self.copy_x = copy_x
        self.algorithm = algorithm

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            check_choice("a parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags("clusterer", TargetTags(required=False), TransformerTags())

    def _parameters(self) -> KMeansParameters:
        restarts: Any = 1 if self.n_init == "auto" else self.n_init
        check_integer("n_clusters", self.n_clusters, 1)
        check_integer("n_init", restarts, 1)
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        check_number("tol", self.tol, 0, np.inf)
        if self.distance is not None and (self.effort or not callable(self.distance)):
            raise OptionError("distance must be a function, and needs effort=0")
        init = self.init if isinstance(self.init, str) else KMeansParameters.init
        seed = _as_seed(self.random_state)
        return KMeansParameters(
            init=init, effort=self.effort, max_iter=self.max_iter, restarts=restarts, seed=seed
        )

    def _rows(self, X: Any) -> Array:
        return as_rows(X, may_be_single=self.distance is None and not callable(self.init))

    def _starter(self, rows: Array, seed: int) -> "Callable[[], Array] | None":
        if isinstance(self.init, str):
            return None
        generator = np.random.RandomState(seed % 2**32)

        def start() -> Array:
            init = self.init
            given = as_rows(
                init(rows, self.n_clusters, generator) if callable(init) else init, "init"
            )
            if given.shape != (wanted := (self.n_clusters, rows.shape[1])):
                raise QuantizeError(f"init must have the shape {wanted}, not {given.shape}")
            return given

        return start

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

        Args:
            X: a (rows, columns) array or a DataFrame.
            y: ignored.
            sample_weight: a number for each row, which then counts as so many.
        """
        parameters, rows, k = self._parameters(), self._rows(X), int(self.n_clusters)
        weights = _as_weights(sample_weight, len(rows))
        if len(rows) < k:
            raise QuantizeError(f"{k} clusters need as many rows, but n_samples={len(rows)}")
        start = self._starter(rows, parameters.seed)
        sort = isinstance(self.init, str) or callable(self.init)
        fitted = cluster_rows(rows, weights, k, parameters, self.tol, start, self.distance, sort)
        self.cluster_centers_, self.labels_, self.inertia_, self.history_ = fitted[:4]
        self.n_iter_, self.seeds_ = fitted.iterations, fitted.seeds
        self.n_features_in_ = rows.shape[1]
        vars(self).pop("feature_names_in_", None)
        if (names := _column_names(X)) is not None:
            self.feature_names_in_ = names
        if (found := len(fitted.centers)) < k:
            message = f"only {found} rows are distinct, so there are {found} clusters and not {k}"
            warnings.warn(message, stacklevel=2)
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "cluster_centers_"):
            raise _not_fitted("this KMeans is not fitted yet")

    def _like_fitted(self, X: Any) -> Array:
        self._check_fitted()
        names, known = _column_names(X), getattr(self, "feature_names_in_", None)
        if names is not None and known is not None and list(names) != list(known):
            raise QuantizeError(f"the feature names should match those of fit: {list(known)}")
        rows = self._rows(X)
        if rows.shape[1] != self.n_features_in_:
            raise QuantizeError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return rows

    def predict(self, X: Any) -> Array:
        """The number of the nearest centre, for each row of `X`."""
        rows = self._like_fitted(X)
        return assign(rows, self.cluster_centers_, self.distance, measures=False)[0]

    def transform(self, X: Any) -> Array:
        """The (rows, k) distances from the rows of `X` to the centres."""
        rows = self._like_fitted(X)
        if self.distance:
            return measured(rows, self.cluster_centers_, self.distance)
        centers = np.ascontiguousarray(self.cluster_centers_, np.float64)  # A caller may set them.
        squares = WideRows.of_all(rows).squared_distances(centers)
        distances: Array = np.sqrt(squares, out=squares)
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X`. `y` and `sample_weight` are as for `fit`."""
        squares = assign(self._like_fitted(X), self.cluster_centers_, self.distance)[1]
        return -float(np.sum(squares * _as_weights(sample_weight, len(squares))))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """`fit` with `X`, `y` and `sample_weight`, and give `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """`fit` with `X`, `y` and `sample_weight`, and then `transform`."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self._check_fitted()
        return np.array([f"kmeans{i}" for i in range(len(self.cluster_centers_))], object)


def silhouette(X: Any, labels: Any, sample_size: int | None = None, random_state: Any = 0) -> float:
    """The mean silhouette, -1 to 1: how much nearer rows are to their cluster than to the next.

    Args:
        X: a (rows, columns) array or a DataFrame.
        labels: each row's cluster.
        sample_size: take only so many rows. Memory is bounded, but time grows as the rows squared.
        random_state: for that sample.
    """
    rows, labels = as_rows(X), np.asarray(labels)
    if labels.shape != (len(rows),):
        raise QuantizeError(f"labels must hold one value for each of the {len(rows)} rows")
    if sample_size is not None:
        check_integer("sample_size", sample_size, 2)
        chosen = sample_positions(len(rows), sample_size, _as_seed(random_state))
        rows, labels = rows[chosen], labels[chosen]
    numbers = np.unique(labels, return_inverse=True)[1]
    if not numbers.any():
        raise QuantizeError("a silhouette needs at least two clusters")
    return float(silhouettes(rows, numbers).mean())


def sample_positions(count: int, most: int, seed: int) -> Array:
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))
