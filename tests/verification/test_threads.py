import copy
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from skqm import CohortEvidence, CosineVerifier, QualityCalibrator, VerificationScore


@pytest.fixture(autouse=True)
def _switch_threads_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


def test_scores_hold_while_another_thread_enrolls_and_removes():
    X, names = np.random.default_rng(0).normal(size=(8, 16)), list("bcdefghi")
    verifier, done = (
        CosineVerifier().set_output(transform="pandas").fit(X, names),
        threading.Event(),
    )
    ways = [
        lambda: verifier.score_trials(X, names),
        lambda: verifier.transform(X)[names].to_numpy().diagonal(),
        lambda: VerificationScore(verifier).transform(list(zip(names, X, strict=True))),
        lambda: verifier.predict(X) == names,
    ]

    def churn(name):
        while not done.is_set():
            verifier.enroll(np.ones((1, 16)), [name]).remove(name)

    with ThreadPoolExecutor() as pool:
        churners = [pool.submit(churn, name) for name in ("a", "z")]
        try:
            for way in ways * 100:
                np.testing.assert_allclose(way(), 1)
        finally:
            done.set()
        assert [each.result() for each in churners] == [None, None]
    assert verifier.classes_.tolist() == names


def test_threads_leave_the_process_as_it_was(verifier, cohort, trials):
    model = copy.deepcopy(verifier)
    evidence = CohortEvidence(model, cohort, with_score=True).fit()
    calibrator = QualityCalibrator().fit(evidence.transform(trials), trials["is_client"])
    features, rows = model[0].transform(trials["recording"][:1]), trials[:2]

    def work(index):
        model[-1].enroll(features, [f"new{index}"])
        return calibrator.score_samples(evidence.transform(rows))

    with threadpool_limits(2):
        before = list(warnings.filters), threadpool_info()
        with ThreadPoolExecutor(6) as pool:
            ratios = list(pool.map(work, range(150)))
        assert (list(warnings.filters), threadpool_info()) == before
    np.testing.assert_allclose(ratios, [ratios[0]] * 150, atol=1e-4)
    assert len(model.classes_) == 160
