"""Saving a verifier without pickle."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from skqm.utils._atomic import replacing
from skqm.utils._pipelines import unwrap
from skqm.verification import MFCC, CosineVerifier, DiagonalGMM, GMMUBMVerifier, SubbandCentroids
from skqm.verification._trials import fitted_verifier

FORMAT, VERSION = "skqm-verifier", 1
_FRONT_ENDS = {kind.__name__: kind for kind in (MFCC, SubbandCentroids)}
_VERIFIERS: dict[str, Any] = {kind.__name__: kind for kind in (GMMUBMVerifier, CosineVerifier)}
_UBM_ARRAYS = ("weights", "means", "covariances")
_MAX_BYTES = 16 * 2**30


def save_verifier(verifier: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted verifier, with its front end, to one file that holds no code.

    An existing file is replaced only once the new one is whole.

    Parameters
    ----------
    verifier : estimator
        A `GMMUBMVerifier` or `CosineVerifier`, alone or in a Pipeline after `MFCC` or
        `SubbandCentroids`.
    path : str or path
    """
    front_end, final = unwrap(verifier)[0], fitted_verifier(verifier)
    for step, known in (*((step, _FRONT_ENDS) for step in front_end), (final, _VERIFIERS)):
        if type(step) not in known.values():
            raise TypeError(
                f"Cannot save {type(step).__name__} without pickle; the file holds "
                f"{' or '.join(known)} there. Save the verifier alone, and put your own front end "
                "before it after loading."
            )
    header = {
        "format": FORMAT,
        "version": VERSION,
        "front_end": [_describe(step) for step in front_end],
        "verifier": _describe(final),
        "speakers": final.classes_.tolist(),
        "takes_matrices": final.takes_matrices_,
    }
    if isinstance(final, GMMUBMVerifier):
        world = {name: getattr(final.ubm_, f"{name}_") for name in _UBM_ARRAYS}
    else:
        world = {"mean": final.mean_, "variances": final.variances_}
    text = json.dumps(header, default=np.generic.item)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), models=final.models_, **world)


def _describe(estimator: Any) -> dict[str, Any]:
    # A ubm or a generator only steers training, whose result is stored.
    params = {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if value is None or np.isscalar(value)
    }
    return {"class": type(estimator).__name__, "params": params}


def load_verifier(path: str | os.PathLike[str]) -> Any:
    """Read what `save_verifier` wrote. Its scores are identical, and speakers can still be added.

    Returns
    -------
    Pipeline, or the bare verifier if it was saved without a front end
    """
    with Path(path).open("rb") as file:
        try:
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > _MAX_BYTES:
                raise ValueError(f"it unpacks to over {_MAX_BYTES >> 30} GB")
            with np.lib.npyio.NpzFile(file) as archive:
                header = json.loads(archive["header"].tobytes())
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if header["version"] <= VERSION:
                    return _rebuild(header, archive)
        except (
            zipfile.BadZipFile,
            EOFError,
            KeyError,
            OSError,
            NotImplementedError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(
                f"{path} is not a saved skqm verifier, or it is truncated or damaged ({error})."
            ) from None
    raise ValueError(
        f"{path} has format version {header['version']}, newer than {VERSION}; upgrade skqm."
    )


def _rebuild(header: dict[str, Any], archive: Any) -> Any:
    verifier = _VERIFIERS[header["verifier"]["class"]](**header["verifier"]["params"])
    speakers, models = header["speakers"], archive["models"]
    if isinstance(verifier, GMMUBMVerifier):
        ubm = DiagonalGMM(len(archive["weights"]))
        ubm.weights_, ubm.means_, ubm.covariances_ = (archive[name] for name in _UBM_ARRAYS)
        ubm.n_features_in_ = verifier.n_dimensions_ = ubm.means_.shape[1]
        verifier._adopt(ubm, models.dtype)
        shape: tuple[int, ...] = (len(speakers), ubm.n_components, 1 + verifier.n_dimensions_)
    else:
        verifier.mean_, verifier.variances_ = archive["mean"], archive["variances"]
        verifier.n_dimensions_ = len(verifier.mean_)
        shape = (len(speakers), verifier.n_dimensions_)
    if models.shape != shape:
        raise ValueError(f"its models have shape {models.shape}, not {shape}")
    verifier.classes_ = np.array(
        speakers, object if any(isinstance(name, str) for name in speakers) else None
    )
    verifier.models_, verifier.takes_matrices_ = models, header["takes_matrices"]
    front_end = [_FRONT_ENDS[step["class"]](**step["params"]) for step in header["front_end"]]
    return make_pipeline(*front_end, verifier) if front_end else verifier
