# mypy: disable-error-code="import-untyped,import-not-found"
# mypy: allow-subclassing-any
"""The scikit-learn face of the client."""

import functools
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("MILClassifier needs scikit-learn: pip install scikit-learn", name=error.name) from error

from ._arrays import BLOCK_BYTES, to_array
from ._bags import BagsLike, PerBag
from ._client import Client
from ._inputs import labelled
from ._local import local
from ._records import Model
from ._results import Localizations, Predictions
from ._spelling import unify_spellings, value_key
from ._text import is_pandas, to_text
from .errors import InvalidArgumentError, NotFoundError

_NOT_SETTINGS = ("client", "name", "random_state", "settings")
_starting = threading.Lock()


@functools.cache
def _own_client() -> Client:
    return local(progress=False).client


def _positions(names: Sequence[str], classes: Sequence[str]) -> list[int]:
    """Where each name is among `classes`, however either side spells it."""
    keys = list(map(value_key, classes))
    return [classes.index(name) if name in classes else keys.index(value_key(name)) for name in names]


class MILClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose samples are bags: X is a list of matrices of (instances, features).

    `client` is a `Client` or an address. By default each process starts one `local()` server for all its
    classifiers. A fit adds a version to the model `name`, without serving it under the bare name.
    `settings` is a dict of further keyword arguments for `Client.train`, and the other parameters are
    the commonest of those. None leaves the choice to the recipe.

    A fitted classifier holds its model file, and imports it where the server lacks it, so a pickle
    outlives the server. It has `classes_` (sorted), `n_features_in_` and `model_`.
    """

    def __init__(
        self,
        client: Client | str | None = None,
        *,
        algorithm: str = "auto",
        recipe: str = "tuned",
        scaling: str | None = None,
        pca: int | None = None,
        concepts: int | None = None,
        gamma: float | None = None,
        width: float | None = None,
        rounds: int | None = None,
        positive_class: object = None,
        threshold: float | None = None,
        target_sensitivity: float | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        name: str = "sklearn",
    ) -> None:
        self.client = client
        self.algorithm = algorithm
        self.recipe = recipe
        self.scaling = scaling
        self.pca = pca
        self.concepts = concepts
        self.gamma = gamma
        self.width = width
        self.rounds = rounds
        self.positive_class = positive_class
        self.threshold = threshold
        self.target_sensitivity = target_sensitivity
        self.settings = settings
        self.random_state = random_state
        self.name = name

    def fit(self, X: BagsLike, y: PerBag, groups: PerBag | None = None) -> "MILClassifier":
        """`groups` keeps bags together in the recipe's own validation."""
        bags = labelled(X, y, groups)
        if y is None or isinstance(y, str):
            raise InvalidArgumentError("y needs a label for each bag")
        targets = to_array(y if hasattr(y, "shape") and not is_pandas(y, "Series") else bags._in_order(y, "y"))
        check_classification_targets(targets)
        # Of labels such as "Tumour" and "tumour", one stands for all.
        texts = [to_text(one, "a class") for one in targets]
        names = unify_spellings(texts)
        classes = np.unique(targets[[text == name for text, name in zip(texts, names, strict=True)]])
        settings = self._settings()
        if self.positive_class is not None and self.positive_class in targets.tolist():
            settings["positive_class"] = names[targets.tolist().index(self.positive_class)]
        with self._connected() as client:
            self.model_ = client.train(self.name, bags, names, promote=False, **settings)
            self._model_file = client._export(self.model_)
        self._served = self.model_
        self._class_names = [to_text(one, "a class") for one in classes]
        self.classes_ = classes
        self.n_features_in_ = bags.features
        return self

    def predict(self, X: BagsLike) -> NDArray[Any]:
        """With two classes it applies `model_.threshold`, which need not be 0.5."""
        labels = self._predictions(X).labels
        return np.asarray(self.classes_[_positions(labels.tolist(), self._class_names)])

    def predict_proba(self, X: BagsLike) -> NDArray[np.float64]:
        """(bags, classes), in the order of `classes_`."""
        predictions = self._predictions(X)
        return predictions.probabilities[:, _positions(self._class_names, predictions.classes)]

    def localize(self, X: BagsLike, **options: Any) -> Localizations:
        """As `Client.localize`."""
        check_is_fitted(self)
        with self._connected() as client:
            return client.localize(self._model_on(client), X, **options)

    def _predictions(self, X: BagsLike) -> Predictions:
        check_is_fitted(self)
        with self._connected() as client:
            return client.predict(self._model_on(client), X)

    def _settings(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False)
        given = {name: value for name, value in parameters.items() if name not in _NOT_SETTINGS and value is not None}
        fixed = isinstance(self.random_state, int | np.integer)
        given["seed"] = self.random_state if fixed else check_random_state(self.random_state).randint(2**31 - 1)
        if twice := sorted(given.keys() & (self.settings or {}).keys()):
            raise InvalidArgumentError(
                f"give {twice[0].replace('seed', 'random_state')} as a parameter, not in settings"
            )
        return {**given, **(self.settings or {})}

    @contextmanager
    def _connected(self) -> Iterator[Client]:
        if isinstance(self.client, str):
            with Client(self.client) as client:
                yield client
        else:
            with _starting:
                client = _own_client() if self.client is None else self.client
            yield client

    def _model_on(self, client: Client) -> Model:
        try:
            return client.get_model(self._served)
        except NotFoundError:
            file = self._model_file
            chunks = (file[first : first + BLOCK_BYTES] for first in range(0, len(file), BLOCK_BYTES))
            self._served = client._import(self.name, chunks, promote=False)
            return self._served
