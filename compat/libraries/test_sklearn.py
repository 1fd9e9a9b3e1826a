"""scikit-learn on VkArrays, with and without `array_api_dispatch`."""

import pickle

import numpy as np
import sklearn
from downstream import cases, check
from sklearn import metrics, preprocessing
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from support import LINE

import vkarray as vk

rng = np.random.default_rng(0)
features = rng.normal(size=(120, 6)) * np.arange(1, 7)
DATA = {
    "X": features,
    "y": features @ rng.normal(size=6) + rng.normal(size=120),
    "weights": rng.uniform(0.1, 0.9, 120),
    "labels": (features[:, 0] > 0).astype(int) + (features[:, 1] > 1),
    "guesses": rng.integers(0, 3, 120),
}


def pca(X, solver):
    model = PCA(3, svd_solver=solver, whiten=True).fit(X)
    return model.components_, model.explained_variance_ratio_, model.inverse_transform(model.transform(X))


def ridge(X, y, weights):
    model = pickle.loads(pickle.dumps(Ridge(solver="svd").fit(X, y, sample_weight=weights)))
    return model.coef_, model.predict(X), model.score(X, y)


def lda(X, labels):
    model = LinearDiscriminantAnalysis().fit(X, labels)
    return model.coef_, model.predict(X), model.predict_proba(X)


def pipeline(X, labels):
    steps = preprocessing.StandardScaler(), PCA(4, svd_solver="full"), LinearDiscriminantAnalysis()
    return make_pipeline(*steps).fit(X, labels).predict(X)


ON_DEVICE = {
    "PCA by SVD": lambda X: pca(X, "full"),
    "PCA by covariance": lambda X: pca(X, "covariance_eigh"),
    "Ridge": ridge,
    "LDA": lda,
    "pipeline": pipeline,
    "StandardScaler": lambda X: preprocessing.StandardScaler().partial_fit(X).partial_fit(X * 2).transform(X),
    "MinMaxScaler": lambda X: preprocessing.MinMaxScaler(clip=True).fit(X[:60]).transform(X),
    "MaxAbsScaler": lambda X: preprocessing.MaxAbsScaler().fit_transform(X),
    "Normalizer": lambda X: preprocessing.Normalizer().fit_transform(X),
    "accuracy": lambda labels, guesses: metrics.accuracy_score(labels, guesses),
    "f1": lambda labels, guesses: metrics.f1_score(labels, guesses, average=None),
    "r2": lambda X: metrics.r2_score(X, X * 0.9, multioutput="raw_values"),
    "squared error": lambda y, weights: metrics.mean_squared_error(y, y * 0.9, sample_weight=weights),
    "pairwise": lambda X: (metrics.pairwise.rbf_kernel(X, X[:9]), metrics.pairwise.cosine_similarity(X)),
    "train_test_split": lambda X, y: train_test_split(X, y, random_state=0),
}
# Labels, splits or the optimiser's steps are handled on the host.
PARTLY_ON_HOST = {
    "confusion_matrix": lambda labels, guesses: metrics.confusion_matrix(labels, guesses),
    "LogisticRegression": lambda X, labels: LogisticRegression().fit(X, labels).predict(X),
    "GridSearchCV": lambda X, y: GridSearchCV(Ridge(solver="svd"), {"alpha": [0.1, 1e3]}, cv=2).fit(X, y).predict(X),
}


BOUNDS = {
    **{f"PCA by {way}": {"close": 100, "normwise": LINE} for way in ("SVD", "covariance")},
    "pairwise": {"terms": [None, 1]},  # A cosine is a product of two unit vectors.
}


def compare(name):
    with sklearn.config_context(array_api_dispatch=True):
        check((ON_DEVICE | PARTLY_ON_HOST)[name], DATA, stays=name in ON_DEVICE, **BOUNDS.get(name, {}))


@cases(ON_DEVICE)
def test_computes_on_the_device(with_array_api, name):
    with_array_api(compare, name)


@cases(PARTLY_ON_HOST)
def test_work_on_the_host_hands_back_device_arrays(with_array_api, name):
    with_array_api(compare, name)


def test_without_dispatch_any_estimator_downloads():
    got = KMeans(3, random_state=0).fit_predict(vk.asarray(features))
    assert type(got) is np.ndarray
    np.testing.assert_array_equal(got, KMeans(3, random_state=0).fit_predict(features))
