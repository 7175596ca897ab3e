import numpy as np
import pytest
from joblib import parallel_config
from sklearn.base import clone

from skqm import SpeechQuality

distributed = pytest.importorskip("distributed")


@pytest.mark.filterwarnings("ignore:Port .* is already in use", "ignore::ResourceWarning")
def test_a_cluster_gives_the_same_results(verifier, voices):
    def run():
        model = (
            clone(verifier)
            .set_params(mfcc__n_jobs=2, gmmubmverifier__n_jobs=2)
            .fit(voices["recording"], voices["speaker"])
        )
        return (
            model[-1].ubm_.means_,
            model.transform(voices["recording"]),
            SpeechQuality(n_jobs=2).transform(voices["recording"]),
        )

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        with parallel_config(backend="dask"):
            spread = run()
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(tasks.values()) > 0
    for there, here in zip(spread, run(), strict=True):
        np.testing.assert_allclose(there, here, atol=1e-5)
