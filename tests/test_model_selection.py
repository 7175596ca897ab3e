import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, cross_val_score

from skqm import OutcomeSampler, ScoreThreshold, SpeakerKFold
from skqm.metrics import neg_hter_scorer


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "random_state": 0}, {"strict": True}])
def test_no_tested_speaker_is_trained_on(shipped, options):
    groups, tested = shipped[["speaker", "claim"]], []
    for train, test in SpeakerKFold(10, **options).split(shipped, groups=groups):
        fold = set(groups["speaker"].iloc[test])
        assert len(fold) == 20
        np.testing.assert_array_equal(train, np.flatnonzero(~groups.isin(fold).any(axis=1)))
        assert set(groups["claim"].iloc[test]).issubset(fold) == ("strict" in options)
        tested += list(test)
    assert (sorted(tested) == list(range(len(shipped)))) == ("strict" not in options)


def test_numbers_match_text_and_absent_voices_may_be_claimed():
    groups = pd.DataFrame({"voice": [1, 2, 2, 2], "claim": ["1", "1", "2", "9"]})
    assert [(list(a), list(b)) for a, b in SpeakerKFold(2).split(groups, groups=groups)] == [
        ([2], [0]),
        ([0], [1, 2, 3]),
    ]


def test_metadata_routing(shipped):
    X, y, groups = shipped[["score"]], shipped["is_client"], shipped[["speaker", "claim"]]
    plain = cross_val_score(
        ScoreThreshold(), X, y, groups=groups, cv=SpeakerKFold(), scoring=neg_hter_scorer
    )
    with config_context(enable_metadata_routing=True):
        routed = cross_val_score(
            ScoreThreshold(),
            X,
            y,
            params={"groups": groups},
            cv=SpeakerKFold(),
            scoring=neg_hter_scorer,
        )
        search = GridSearchCV(ScoreThreshold(), {"threshold": [9, "eer"]}, cv=SpeakerKFold()).fit(
            X, y, groups=groups
        )
    np.testing.assert_array_equal(routed, plain)
    assert neg_hter_scorer(search, X, y) == pytest.approx(plain.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        (None, "groups is needed"),
        (np.ones((3, 3)), "not 3 columns"),
        (["a", None, "b"], "without a speaker"),
        (["a"] * 3, "needs as many voices"),
    ],
)
def test_bad_groups(groups, cause):
    with pytest.raises(ValueError, match=cause):
        next(SpeakerKFold(2).split(np.ones(3), groups=groups))


@pytest.mark.parametrize("name", [None, "RandomOverSampler", "SMOTE"])
def test_sampler_balances_the_four_outcomes(make_evidence, name):
    from imblearn import over_sampling, pipeline

    X, y = make_evidence()
    X, y = (
        X.assign(score=X["score"].mask(X.index < 5)),
        pd.Series(np.where(y, "client", "impostor")),
    )
    sampler = OutcomeSampler(name and getattr(over_sampling, name)(random_state=0), threshold=1.0)
    X_new, y_new = sampler.fit_resample(X, y)
    counts, before = (
        pd.crosstab(X_new["score"] >= 1, y_new),
        pd.crosstab(X["score"][5:] >= 1, y[5:]),
    )
    assert (counts == (before.max(axis=None) if name else before.min(axis=None))).all(axis=None)
    assert pipeline.make_pipeline(sampler, ScoreThreshold(1.0)).fit(X, y).score(X, y) > 0.8
