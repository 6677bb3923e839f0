"""Pack a model's files into bytes, for a Dask worker that shares no disk with this machine."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from explainer.core.errors import Cure, ExplainerError
from explainer.model.interface import LoadedModel
from explainer.model.kinds.embedded import Embedded
from explainer.model.loading import load_transformer
from explainer.model.network.classifier import Classifier
from explainer.model.source import ModelSource

MOST_BYTES = 2**32 - 2**27  # of weights: Dask sends all the files as one msgpack value, which holds 4 GiB
NO_CLUSTER = Cure("scheduler", "Leave out --scheduler to run it here.")


@dataclass(frozen=True)
class Parcel:
    """A model in a form that can be sent to a worker."""

    source: ModelSource
    files: dict[str, bytes]  # none if the model is too large to send, and must come from its source


def pack(model: LoadedModel, device: str) -> Parcel:
    if not isinstance(model, Classifier) or isinstance(model, Embedded):
        raise ExplainerError("Only a transformers model can be sent to a cluster.", NO_CLUSTER)
    source = replace(model.source, device=device)
    if sum(weight.nbytes for weight in model.network.parameters()) > MOST_BYTES:
        if not source.location:
            raise ExplainerError(
                "This model is too large to send to a cluster, and was never saved. Save it in a folder that the "
                "workers share, and give that folder.",
                NO_CLUSTER,
            )
        return Parcel(source, {})
    with TemporaryDirectory() as folder:
        model.save(folder)
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
    return Parcel(replace(source, revision=None, trust_remote_code=model.own_code, fingerprint=None), files)


def unpack(parcel: Parcel) -> Classifier:
    """Load a parcel's model from its files, or from its source if it came without any."""
    if not parcel.files:
        try:
            return load_transformer(parcel.source)
        except ExplainerError as error:
            raise error.after(
                "The model is too large to send, so each worker needs the same one from the hub or at the same path."
            ) from error
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in parcel.files.items():
            (Path(folder) / name).write_bytes(content)
        return load_transformer(replace(parcel.source, location=folder))
