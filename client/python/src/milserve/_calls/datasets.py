"""The bags that the server holds."""

from .._records import Dataset, Deletion, read_dataset, read_deletion
from .._text import warn
from .base import Calls, id_of


class DatasetCalls(Calls):
    def list_datasets(self) -> list[Dataset]:
        return [read_dataset(one) for one in self._connection.ask_for_all("ListDatasets", "datasets")]

    def delete_dataset(self, dataset: Dataset | str, *, erase: bool = False) -> Deletion:
        """Removes its features. With `erase` also its jobs, which name its bags. Warns of all that is left."""
        request = {"id": id_of(dataset), "erase": erase}
        # Without a deadline: the server may have gigabytes to rewrite.
        (answer,) = self._connection.repeat(lambda: list(self._connection.call("DeleteDataset", [request])), safe=False)
        warn(*answer.warnings)
        return read_deletion(answer)
